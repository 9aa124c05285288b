import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { conversationOf } from "../../src/client/index.ts";
import { runCli } from "../support/cli.ts";
import { byTag, collect, lastRequest, next, ofType, runs, silence, startWorld } from "../support/host.ts";
import { startServer } from "../support/server.ts";

const script = byTag({ hang: silence, touch: [runs("echo ran >> log.txt")], plain: [] });

test("a CLI and a server take turns on one session, and the model sees every turn", async () => {
  const world = await startWorld(script);
  const { client } = await startServer(world);
  const { sessionId } = await client.call("agent:createSession", { cwd: world.project });
  async function sendThroughServer(text) {
    const { lastSeq } = await client.call("agent:getSession", { sessionId });
    await client.call("agent:send", { sessionId, text });
    return next(client.events({ sessionId, after: lastSeq }), "result");
  }

  await sendThroughServer("word-one");
  expect(await runCli(world, ["run", "--resume", sessionId, "word-two"])).toMatchObject({ code: 0 });
  await sendThroughServer("word-three");
  expect(lastRequest(world).userText.match(/word-\w+/g)).toEqual(["word-one", "word-two", "word-three"]);
});

test("any process can queue, answer and interrupt, while only the owner drives", async () => {
  const world = await startWorld(script);
  const { client } = await startServer(world);
  const { sessionId } = await client.call("agent:createSession", { cwd: world.project });
  await client.call("agent:send", { sessionId, text: "#hang" });
  await expect.poll(() => world.provider.requests.length).toBe(1);

  const host = await world.openHost();
  host.dialogs.attend();
  const session = await host.sessions.get(sessionId);
  const turn = session.send("#touch");
  await turn.accepted;
  expect(world.provider.requests).toHaveLength(1);
  await session.interrupt();
  await host.dialogs.respondPermission((await next(turn, "permission_request")).requestId, { behavior: "allow" });

  expect(ofType(await collect(turn), "result")).toMatchObject([{ ok: true }]);
  expect(readFileSync(join(world.project, "log.txt"), "utf8")).toBe("ran\n");
  const { turns } = conversationOf((await session.history()).events);
  expect(turns.map(({ result }) => result?.outcome)).toEqual(["interrupted", "completed"]);
});

test("a message that waits behind another process is run by its sender when that process dies", async () => {
  const world = await startWorld(script);
  const server = await startServer(world);
  const { sessionId } = await server.client.call("agent:createSession", { cwd: world.project });
  await server.client.call("agent:send", { sessionId, text: "#hang word-one" });
  await expect.poll(() => world.provider.requests.length).toBe(1);
  const turn = (await (await world.openHost()).sessions.get(sessionId)).send("#plain word-two");
  await turn.accepted;
  server.child.kill("SIGKILL");

  expect(await turn.result()).toMatchObject({ ok: true });
  expect(lastRequest(world).userText.match(/word-\w+/g)).toEqual(["word-one", "word-two"]);
});
