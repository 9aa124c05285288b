import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Router } from "../../src/api/router.ts";
import { collect, lastRequest, ofType, toolsNamedIn } from "../support/host.ts";
import { writeFiles } from "../support/sandbox.ts";
import { call, listen, startToolWorld } from "./support.ts";

const present = (path: string) => call("roundhouse-present", "present", { path });
const search = (query: string) => call("roundhouse-search", "search", { query });

test("present keeps a copy that only its session and that session's forks can read", async () => {
  const world = await startToolWorld();
  const bytes = randomBytes(4_000_000);
  writeFileSync(join(world.project, "clip.webm"), bytes);
  const { host, session } = await world.open({}, { permissionMode: "bypassPermissions" });
  const { events, texts } = await world.turn(
    session,
    present("clip.webm"),
    present("gone.png"),
    present("."),
    present(join(world.home, "config.json")),
  );
  expect(texts.slice(1)).toEqual(
    ["does not exist", "is not a file", "closed"].map((part) => expect.stringContaining(part)),
  );
  const shown = ofType(events, "file_presented");
  expect(shown).toMatchObject([{ name: "clip.webm", mediaType: "video/webm", size: bytes.length }]);

  const [{ fileId }] = shown;
  const router = new Router(host);
  async function read(sessionId: string, id = fileId, offset = 0) {
    const { data, next } = await router.call("tools:readFile", { sessionId, fileId: id, offset });
    return Buffer.concat([Buffer.from(data, "base64"), next === null ? Buffer.of() : await read(sessionId, id, next)]);
  }
  writeFiles(world.project, { "clip.webm": "changed" });
  expect((await read(session.id)).equals(bytes)).toBe(true);
  const other = await host.sessions.create({ cwd: world.project });
  await expect(read(other.id)).rejects.toMatchObject({ code: "not_found" });
  await expect(read(session.id, "../../config.json")).rejects.toMatchObject({ code: "not_found" });
  await expect(read("..", "config.json")).rejects.toMatchObject({ code: "not_found" });

  const fork = await session.fork();
  await session.delete();
  await expect(read(session.id)).rejects.toMatchObject({ code: "not_found" });
  expect((await read(fork.id)).equals(bytes)).toBe(true);
});

test("history searches this project's other sessions, and asks before those of another provider", async () => {
  const world = await startToolWorld();
  const { providers } = world.config;
  world.writeConfig({ ...world.config, providers: { ...providers, private: providers.mock } });
  let allow = false;
  const { host, session } = await world.open({ onPermission: () => allow });
  const earlier = async (text: string, options = {}) => {
    const past = await host.sessions.create({ cwd: world.project, engine: "light", ...options });
    await collect(past.send(text));
    return past.id;
  };
  const here = await earlier("The walrus is in the shed");
  const elsewhere = await earlier("The walrus of another project", { cwd: world.userHome });
  const confidential = await earlier("The walrus is confidential", { model: "private/big" });
  const find = call("roundhouse-history", "search", { query: "walrus" });
  const read = (sessionId: string) => call("roundhouse-history", "read", { sessionId, seq: 2 });

  const { texts } = await world.turn(session, find, read(here), read(elsewhere), read(confidential));
  expect(texts[0].split("\n")).toEqual([expect.stringContaining("in the shed"), expect.stringContaining("left out")]);
  expect(texts[1].split("\n").map((line) => JSON.parse(line))).toMatchObject([
    { from: "user", text: "The walrus is in the shed" },
    { from: "agent", text: "Done." },
  ]);
  expect(texts.slice(2)).toEqual(["This project has no such session", "The user denied this call."]);
  expect(JSON.stringify(lastRequest(world).body)).not.toContain("is confidential");
  allow = true;
  expect((await world.turn(session, find)).texts[0]).toContain("is confidential");
});

test("usage reports what the session has spent, and the caps", async () => {
  const world = await startToolWorld({ caps: { dayUsd: 50 } });
  const { session } = await world.open();
  const { events, texts, offered } = await world.turn(session, call("roundhouse-usage", "usage"));
  const [{ tokens, costUsd }] = ofType(events, "usage");
  expect(JSON.parse(texts[0])).toMatchObject({ session: { requests: 1, tokens, costUsd }, caps: { dayUsd: 50 } });
  // No search service is configured.
  expect(
    [...offered, ...toolsNamedIn(lastRequest(world))].filter((name) => /WebSearch|roundhouse-search/.test(name)),
  ).toEqual([]);
});

test("search goes through SearXNG or Brave, and a failure is never an empty result", async () => {
  const url = await listen(({ url = "", headers }, reply) => {
    const { pathname, searchParams } = new URL(url, "http://localhost");
    const q = searchParams.get("q");
    const send = (status: number, body: unknown) => reply.writeHead(status).end(JSON.stringify(body));
    const page = { title: `On ${q}`, url: "https://example.com/" };
    if (pathname === "/res/v1/web/search") {
      if (headers["x-subscription-token"] !== "made-up-brave-key") return send(422, {});
      return send(200, {
        type: "search",
        ...(q !== "nothing" && { web: { results: [{ ...page, description: "Brave" }] } }),
      });
    }
    if (pathname !== "/search" || searchParams.get("format") !== "json" || q === "html") return send(403, "Forbidden");
    if (q === "blocked") return send(200, { results: [], unresponsive_engines: [["google", "CAPTCHA"]] });
    return send(200, { results: [{ ...page, content: "SearXNG" }], unresponsive_engines: [] });
  });
  const world = await startToolWorld(
    { search: { provider: "searxng", baseUrl: `${url}/` } },
    { BRAVE_KEY: "made-up-brave-key" },
  );
  const { host, session } = await world.open();
  expect((await world.turn(session, search("a&b #c"), search("html"), search("blocked"))).texts).toEqual([
    "On a&b #c\nhttps://example.com/\nSearXNG",
    expect.stringContaining("Add json to search.formats"),
    "SearXNG failed: its engines did not answer",
  ]);

  host.config.edit([
    { path: ["search"], value: { provider: "brave", baseUrl: `${url}/res/v1`, apiKey: "$BRAVE_KEY" } },
  ]);
  expect((await world.turn(session, search("x"), search("nothing"))).texts).toEqual([
    "On x\nhttps://example.com/\nBrave",
    "The search found nothing.",
  ]);

  host.config.edit([{ path: ["search", "apiKey"], value: "$NOT_SET" }]);
  const { notices, offered } = await world.turn(session);
  expect(notices).toEqual([expect.stringContaining("search.apiKey has no usable value")]);
  expect(offered).not.toContain("mcp__roundhouse-search__search");
});
