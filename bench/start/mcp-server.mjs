// An MCP server with as many tools as its argument says, each of a common size: about 600 bytes with its schema.
import { createInterface } from "node:readline";

const VERBS = ["list", "get", "create", "update", "delete", "search", "archive", "export", "assign", "watch"];
const NOUNS = ["issue", "project", "comment", "label", "release", "branch", "review", "team", "document", "alert"];

const tools = Array.from({ length: Number(process.argv[2]) }, (_, index) => {
  const [verb, noun] = [VERBS[index % 10], NOUNS[Math.floor(index / 10) % 10]];
  const field = (type, description) => ({ type, description });
  return {
    name: `${verb}_${noun}`,
    description: `Use this to ${verb} a ${noun} in the tracker. It needs access to the workspace, and answers with the ${noun} as JSON, with its id, owner and the time of its last change.`,
    inputSchema: {
      type: "object",
      properties: {
        workspace: field("string", "The short name of the workspace, as in its address"),
        id: field("string", `The id of the ${noun}`),
        fields: { ...field("array", "The fields to return; all of them if left out"), items: { type: "string" } },
        limit: field("number", "The most results to return, up to 100"),
      },
      required: ["workspace"],
    },
  };
});
const RESULTS = {
  initialize: {
    protocolVersion: "2025-06-18",
    capabilities: { tools: {} },
    serverInfo: { name: "many", version: "1" },
  },
  "tools/list": { tools },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method } = JSON.parse(line);
  const answer = RESULTS[method] ? { result: RESULTS[method] } : { error: { code: -32601, message: "No such method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}
