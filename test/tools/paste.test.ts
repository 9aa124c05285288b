import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parsePastedServers } from "../../src/tools/servers/paste.ts";
import { writeFiles } from "../support/sandbox.ts";
import { everything, startToolWorld } from "./support.ts";

const files = { command: "npx", args: ["-y", "files server"] };
const entry = `"files": ${JSON.stringify(files, null, 2)}`;
const whole = `{\n  "mcpServers": {\n${entry}\n}\n}`;

test.for(
  Object.entries({
    "the whole file": whole,
    "a file with other settings": `{"theme": "dark", "mcpServers": {${entry}}}`,
    "the block alone": `"mcpServers": {${entry}},`,
    "an entry": `${entry}, // mine`,
    "entries in braces": `{${entry}}`,
    "VS Code's mcp.json": `{"servers": {${entry}}, "inputs": []}`,
    "VS Code's settings": `{"mcp": {"servers": {${entry}}}}`,
    "a fenced block": `\`\`\`json\n${whole}\n\`\`\`\n`,
    "from a web page": whole.replaceAll(" ", "\u00a0"),
    "from Notepad": `\uFEFF${whole.replaceAll("\n", "\r\n")}`,
  }),
)("reads %s", ([, text]) => {
  expect(parsePastedServers(text)).toEqual({ files });
});

test.for([
  ["", "There is no server in this text"],
  ['{"mcpServers": {}}', "There is no server in this text"],
  [JSON.stringify(files), "This server has no name"],
  ['{\n"a": {"comand": "x"}}', 'line 2: a.comand: unknown field. Did you mean "command"?'],
  ['{"a": {"command": "x", "url": "https://example.com"}}', 'either a "command" or a "url"'],
  ['{"a": {"command": "x", "disabledTools": ["drop"]}}', "all of a server's tools are offered"],
  ['{"a": {"command": "x", "tools": ["read"]}}', "all of a server's tools are offered"],
  ["{\n\n“a”: {}}", "line 3: this is a curly"],
])("explains what is wrong with %j", ([text, problem]) => {
  expect(() => parsePastedServers(text)).toThrow(problem);
});

test.for([
  { type: "local", command: "npx", tools: ["*"] },
  { command: "npx", transportType: "stdio", disabledTools: [], autoApprove: [], timeout: 60 },
  { name: "Docs", type: "streamable_http", url: "https://example.com/mcp", gallery: true, version: "1.0.0" },
])("takes another app's fields in %j", (server) => {
  expect(parsePastedServers(JSON.stringify({ server }))).toEqual({ server });
});

test("servers are added, checked, turned off and removed, and the config keeps its comments", async () => {
  const world = await startToolWorld();
  writeFiles(world.home, { "config.json": "// Mine.\n{}\n" });
  const { servers } = (await world.openHost()).tools;
  const pasted = (args: string[]) =>
    JSON.stringify({ ref: { command: "node", args, env: { API_KEY: "made-up-pasted-key" }, autoApprove: [] } });
  expect(servers.add(pasted(["missing.js"]))).toEqual(["ref"]);
  expect(await servers.check("ref")).toMatchObject({
    health: "failed",
    problem: expect.stringContaining("exit code 1"),
  });

  expect(() => servers.add(pasted([everything]))).toThrow('already a server named "ref"');
  servers.add(pasted([everything]), { replace: true });
  expect(servers.list()).toMatchObject([{ health: "unknown" }]);
  const status = await servers.check("ref");
  expect(status).toMatchObject({ health: "ok", target: `node ${everything}` });
  expect(status.tools.map(({ name }) => name)).toContain("echo");
  expect(JSON.stringify(status)).not.toContain("made-up-pasted-key");

  servers.setEnabled("ref", false);
  expect(servers.list()).toMatchObject([{ health: "disabled" }]);
  servers.remove("ref");
  expect(servers.list()).toEqual([]);
  expect(() => servers.remove("constructor")).toThrow("There is no server");
  expect(readFileSync(join(world.home, "config.json"), "utf8")).toContain("// Mine.");
});
