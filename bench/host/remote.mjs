// Each contestant is a process of its own, whose functions the suite calls over stdin and stdout.
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { startNode } from "../support/processes.mjs";

/** Milliseconds on a clock that all processes of the machine share. */
export const now = () => Number(process.hrtime.bigint()) / 1e6;

/** The contestant's side. */
export function offer(functions) {
  createInterface({ input: process.stdin }).on("line", async (line) => {
    const { id, name, input } = JSON.parse(line);
    try {
      console.log(JSON.stringify({ id, value: await functions[name](input) }));
    } catch (error) {
      console.log(JSON.stringify({ id, error: error.stack }));
    }
  });
}

/** The suite's side. */
export function startRemote(file, options) {
  const node = startNode(["--expose-gc", fileURLToPath(file)], options);
  const pending = new Map();
  let lastId = 0;
  createInterface({ input: node.child.stdout }).on("line", (line) => {
    const { id, value, error } = JSON.parse(line);
    const { resolve, reject } = pending.get(id);
    pending.delete(id);
    if (error) reject(new Error(error));
    else resolve(value);
  });
  node.child.once("exit", () => {
    for (const { reject } of pending.values()) reject(new Error(`A contestant has exited: ${node.output()}`));
  });
  const call = (name, input) =>
    new Promise((resolve, reject) => {
      pending.set(++lastId, { resolve, reject });
      node.child.stdin.write(`${JSON.stringify({ id: lastId, name, input })}\n`);
    });
  return { ...node, call };
}
