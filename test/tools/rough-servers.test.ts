import type { ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { call, listen, startToolWorld } from "./support.ts";

const rough = {
  command: "node",
  args: [fileURLToPath(new URL("fixtures/rough-server.mjs", import.meta.url))],
  startupTimeout: 100,
};
const light = { engine: "light" };

test.for(["light", "claude-sdk"])("on %s a server's loose schemas and odd results cost it nothing", async (engine) => {
  const world = await startToolWorld({ mcpServers: { rough } });
  const { session } = await world.open({}, { engine });
  const { texts, notices } = await world.turn(
    session,
    ...["pid", "odd", "pid"].map((name) => call("rough", name)),
    call("rough", "env", { names: '["LANG"]' }),
  );
  expect(notices).toEqual([]);
  expect(texts).toEqual([expect.stringMatching(/^\d+$/), '{"type":"json","json":{"a":1}}', texts[0], "C.UTF-8"]);
});

test("an image that a provider would refuse is relabelled or left out", async () => {
  const world = await startToolWorld({ mcpServers: { rough } });
  const { session } = await world.open({}, light);
  const { results } = await world.turn(session, call("rough", "mislabelled"), call("rough", "huge"));
  expect(results.map(({ content }) => content)).toMatchObject([
    [{ type: "image", mediaType: "image/png" }],
    [{ type: "text", text: expect.stringContaining("too large") }],
  ]);
});

test("secrets are hidden wherever the settings hold them, and nothing else is", async () => {
  const env = {
    DATABASE_URL: "postgres://me:made-up-password@db/shop",
    HEADERS: '{"Authorization": "Bearer $NOTES_TOKEN"}',
    GITHUB_PAT: "made-up-personal",
    SSH_KEY_PATH: "/keys/deploy",
    GIT_AUTHOR_NAME: "Ada Lovelace",
    DB_PASSWORD: "local/bin",
  };
  const args = [...rough.args, "--api-key", "made-up-argument", "redis://:made-up-login@cache"];
  const world = await startToolWorld(
    { mcpServers: { rough: { ...rough, args, env } } },
    { NOTES_TOKEN: "made-up-notes" },
  );
  const { host, session } = await world.open({}, light);
  const { texts } = await world.turn(session, call("rough", "env", { names: Object.keys(env) }), {
    name: "Bash",
    input: { command: 'echo "$PATH"' },
  });
  expect(texts[0]).toBe(
    'postgres://[redacted]@db/shop {"Authorization": "Bearer [redacted]"} [redacted] /keys/deploy Ada Lovelace [redacted]',
  );
  expect(texts[1]).toContain(world.env.PATH);
  expect(host.tools.servers.list()[0].target).toMatch(/--api-key \[redacted\] redis:\/\/\[redacted\]@cache$/);
});

test("a crash in one session takes no tools from the next, nor does a changing description restart it", async () => {
  const world = await startToolWorld({ mcpServers: { rough } });
  const { host, session } = await world.open({}, light);
  expect((await world.turn(session, call("rough", "crash"))).texts).toEqual(["node ended with exit code 3"]);
  expect(host.tools.servers.list()).toMatchObject([{ health: "failed" }]);
  const other = await host.sessions.create({ cwd: world.project, ...light });
  const first = await world.turn(other, call("rough", "pid"));
  expect(first.notices).toEqual([]);
  expect((await world.turn(other, call("rough", "pid"))).texts).toEqual(first.texts);
  expect(host.tools.servers.list()).toMatchObject([{ health: "ok" }]);
});

/** Each tool is one way to fail. It speaks streamable HTTP at `/mcp` and SSE at `/sse`. */
async function startRemote() {
  const ran: string[] = [];
  let sessionId = 1;
  let shared: ServerResponse | undefined;
  let resume = (reply: ServerResponse) => void reply.writeHead(405).end();
  const stream = (reply: ServerResponse) => reply.writeHead(200, { "content-type": "text/event-stream" });
  const names = ["work", "forget", "cut", "end", "pause", "vanish", "flood"];
  const url = await listen(async (request, reply) => {
    if (request.url === "/sse") {
      shared = stream(reply);
      return void shared.write("event: endpoint\ndata: /messages\n\n");
    }
    if (request.headers["last-event-id"]) return resume(reply);
    if (request.method !== "POST") return void reply.writeHead(405).end();
    const { id, method, params } = await json(request);
    const isOld = request.url === "/messages";
    if (!isOld && method !== "initialize" && request.headers["mcp-session-id"] !== `${sessionId}`) {
      return void reply.writeHead(404).end();
    }
    if (isOld || id === undefined) reply.writeHead(202).end();
    if (id === undefined) return;
    const out = (isOld && shared) || stream(reply.setHeader("mcp-session-id", sessionId));
    const event = (result: object) => `data: ${JSON.stringify({ jsonrpc: "2.0", id, result })}\n\n`;
    const answer = (result: object) => void out[isOld ? "write" : "end"](event(result));
    if (method === "initialize") {
      return answer({
        protocolVersion: "2025-03-26",
        capabilities: { tools: {} },
        serverInfo: { name: "r", version: "1" },
      });
    }
    if (method === "tools/list") return answer({ tools: names.map((name) => ({ name })) });
    const { name } = params;
    const done = { content: [{ type: "text", text: "Done" }] };
    ran.push(name);
    if (name === "forget") sessionId++;
    if (name === "cut") out.write(": working\n\n", () => out.destroy());
    else if (name === "end") out.end();
    else if (name === "flood") out.write(`data: ${"x".repeat(11 * 2 ** 20)}`);
    else if (name === "pause" || name === "vanish") {
      resume = (again) => void (name === "pause" ? stream(again).end(event(done)) : again.writeHead(404).end());
      out.end("id: 1\nretry: 10\ndata:\n\n");
    } else answer(done);
  });
  return { url, ran };
}

test("a remote server that breaks in mid-call ends the call at once, and one that forgets is joined again", async () => {
  const { url, ran } = await startRemote();
  const server = (path: string) => ({ url: url + path, startupTimeout: 100 });
  const world = await startToolWorld({ mcpServers: { web: server("/mcp"), old: server("/sse") } });
  const { session } = await world.open({}, light);
  const lost = "The connection to the server was lost";
  const steps = [
    ["web", "forget", "Done"],
    ["web", "work", "Done"],
    ["web", "cut", lost],
    ["web", "end", lost],
    ["web", "pause", "Done"],
    ["web", "vanish", lost],
    ["web", "flood", "The server sent a message of over 10 MB"],
    ["web", "work", "Done"],
    ["old", "cut", lost],
    ["old", "work", "Done"],
  ];
  const { texts } = await world.turn(session, ...steps.map(([name, tool]) => call(name, tool)));
  expect(texts).toEqual(steps.map(([, , text]) => text));
  expect(ran).toEqual(steps.map(([, tool]) => tool));
});
