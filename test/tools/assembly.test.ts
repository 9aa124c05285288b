import { expect, test } from "vitest";
import { Assembly } from "../../src/tools/assembly.ts";
import { textResult } from "../../src/tools/provider.ts";

test("a tool that cuts a character in two gives the model whole text", async () => {
  const tool = { name: "cut", inputSchema: { type: "object" }, run: async () => textResult("a😀😀".slice(0, 4)) };
  const assembly = new Assembly({}, { onEnd: () => {} });
  const [server] = await assembly.gather([{ name: "own", provide: () => [{ name: "own", tools: [tool] }] }]);
  expect(await server.tools[0].run({}, {})).toEqual(textResult("a😀\uFFFD"));
});
