import { once } from "node:events";
import { Readable } from "node:stream";
import { buffer, json } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { fileURLToPath } from "node:url";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { expect, test } from "vitest";
import { collect } from "../support/host.ts";
import { createServer } from "./fixtures/newer-server.mjs";
import { call, listen, startToolWorld } from "./support.ts";

const program = (name: string, ...args: string[]) => ({
  command: "node",
  args: [fileURLToPath(new URL(`fixtures/${name}-server.mjs`, import.meta.url)), ...args],
  startupTimeout: 100,
});

async function startNewer(legacy: "stateless" | "reject", onWait?: (signal: AbortSignal) => void) {
  const handler = createMcpHandler((context) => createServer(context, onWait), { legacy });
  const methods: unknown[] = [];
  const url = await listen(async (request, response) => {
    const { method, headers } = request;
    methods.push(headers["mcp-method"]);
    const gone = new AbortController();
    response.on("close", () => gone.abort());
    const body = method === "POST" ? await buffer(request) : undefined;
    const reply = await handler.fetch(new Request(url, { method, headers, body, signal: gone.signal }));
    response.writeHead(reply.status, Object.fromEntries(reply.headers));
    await pipeline(Readable.from(reply.body ?? []), response).catch(() => {});
  });
  return { config: { url, startupTimeout: 100 }, methods };
}

test.for(["light", "claude-sdk"])("on %s, servers of 2026-07-28 work over stdio and HTTP", async (engine) => {
  const mcpServers = {
    only: program("newer", "reject"),
    both: program("newer", "serve"),
    web: (await startNewer("reject")).config,
    mixed: (await startNewer("stateless")).config,
  };
  const world = await startToolWorld({ mcpServers });
  const { session } = await world.open({}, { engine });
  const names = Object.keys(mcpServers);
  const { texts, notices } = await world.turn(session, ...names.map((name) => call(name, "where", { region: name })));
  expect(notices).toEqual([]);
  expect(texts).toEqual(names.map((name) => `modern ${name}`));
  expect(JSON.stringify(world.provider.requests.at(-1)?.body)).toContain("Ask about one region at a time.");
});

test("a newer server that starts slowly is joined, as are older ones that take the question of versions badly", async () => {
  const results = {
    initialize: { protocolVersion: "2025-06-18", capabilities: {}, serverInfo: { name: "frail", version: "1" } },
  };
  const url = await listen(async (request, reply) => {
    if (request.method !== "POST") return void reply.writeHead(405).end();
    const { id, method } = await json(request);
    if (!results[method]) return void reply.writeHead(id === undefined ? 202 : 500).end();
    reply.setHeader("content-type", "application/json");
    reply.end(JSON.stringify({ jsonrpc: "2.0", id, result: results[method] }));
  });
  const mcpServers = {
    slow: program("newer", "reject", "3100"),
    exits: program("rough"),
    deaf: program("rough", "--deaf"),
    frail: { url },
  };
  const { host } = await (await startToolWorld({ mcpServers })).open({}, { engine: "light" });
  const found = await Promise.all(Object.keys(mcpServers).map((name) => host.tools.servers.check(name)));
  expect(found.map(({ problem, tools }) => problem ?? tools.length)).toEqual([2, 6, 6, 0]);
});

test("a stop cancels the call on a newer server, and keeps the connection", async () => {
  let started: (signal: AbortSignal) => void;
  const waiting = new Promise<AbortSignal>((resolve) => {
    started = resolve;
  });
  const { config, methods } = await startNewer("reject", (signal) => started(signal));
  const world = await startToolWorld({ mcpServers: { web: config } });
  const { session } = await world.open({}, { engine: "light" });
  world.queue.push(call("web", "wait"));
  const turn = collect(session.send("Go on"));
  const cancelled = once(await waiting, "abort");
  await session.interrupt();
  await Promise.all([turn, cancelled]);
  expect((await world.turn(session, call("web", "where", { region: "Zürich" }))).texts).toEqual(["modern Zürich"]);
  expect(methods).toEqual(["server/discover", "tools/list", "tools/call", "tools/call"]);
});
