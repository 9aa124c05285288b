import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";

export const SOURCE_FILE = "cart.js";
export const TEST_FILE = "cart.test.js";
export const TEST_COMMAND = `node ${TEST_FILE}`;
export const FAULTY_LINE = "  return items.reduce((sum, item) => sum + item.price, 0);";
export const FIXED_LINE = "  return items.reduce((sum, item) => sum + item.price * item.quantity, 0);";

const FILES: Record<string, string> = {
  "package.json": `${JSON.stringify({ name: "cart", type: "module", scripts: { test: TEST_COMMAND } }, null, 2)}\n`,
  [SOURCE_FILE]: `/** What a cart costs, in cents. */
export function total(items) {
${FAULTY_LINE}
}
`,
  [TEST_FILE]: `import { total } from "./cart.js";

function check(name, actual, expected) {
  console.log(actual === expected ? \`PASS \${name}\` : \`FAIL \${name}: expected \${expected}, got \${actual}\`);
  if (actual !== expected) process.exitCode = 1;
}

check("an empty cart is free", total([]), 0);
check("three coffees", total([{ price: 250, quantity: 3 }]), 750);
`,
};

/** A small project whose test fails. It needs nothing but Node. */
export async function writeDemoProject(folder: string): Promise<void> {
  await mkdir(folder, { recursive: true });
  for (const [name, content] of Object.entries(FILES)) await writeFile(join(folder, name), content);
}
