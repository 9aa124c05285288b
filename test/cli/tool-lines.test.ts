import { expect, test } from "vitest";
import { callLine } from "../../src/cli/terminal/tool-lines.ts";

test("a toolkit's call is shown as its function", () => {
  const input = { toolkit: "chrome-use", function: "navigate", arguments: { url: "https://example.com" } };
  const call = { toolUseId: "1", toolName: "mcp__roundhouse-toolkit__skill_invoke", input };
  expect(callLine(call, "/project", 80)).toBe("chrome-use.navigate(https://example.com)");
});
