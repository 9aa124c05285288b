import type { Command } from "commander";
import type { Finding } from "../doctor/examine.ts";
import { plainText } from "../plain-text.ts";
import { printJson } from "../terminal/json-line.ts";
import { Screen } from "../terminal/screen.ts";

const MARKS = { ok: ["green", "ok  "], warning: ["yellow", "warn"], failed: ["red", "FAIL"] } as const;
const NAME_WIDTH = 10;

export function register(program: Command): void {
  program
    .command("doctor")
    .description("check this machine, the config, the keys and the database")
    .option("--json", "print JSON")
    .action(async ({ json }: { json?: boolean }) => {
      const { examine } = await import("../doctor/examine.ts");
      const findings = await examine(process.env);
      const ok = findings.every(({ status }) => status !== "failed");
      if (json) printJson({ ok, findings });
      else print(findings);
      if (!ok) process.exitCode = 1;
    });
}

function print(findings: Finding[]): void {
  const screen = new Screen(process.stdout);
  for (const { name, status, detail, remedy } of findings) {
    const [style, mark] = MARKS[status];
    const indent = " ".repeat(mark.length + 2 + NAME_WIDTH);
    const text = plainText(remedy ? `${detail}\n${remedy}` : detail).replaceAll("\n", `\n${indent}`);
    screen.line(`${screen.paint(style, mark)}  ${name.padEnd(NAME_WIDTH)}${text}`);
  }
  screen.line("\nNo provider was contacted. `roundhouse check provider/model` tries one.");
}
