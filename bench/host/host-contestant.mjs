import { createHost, serveApi } from "../../dist/index.js";
import { now, offer } from "./remote.mjs";

let host;

/** Reads every event, as an app would. */
async function runTurn(session, text, startedAt) {
  let last;
  for await (const event of session.send(text)) last = event;
  if (!last.ok) throw new Error(`The turn failed: ${last.text}`);
  return { sessionId: session.id, startedAt, endedAt: now(), reply: last.text };
}

offer({
  async open({ trust, ...options }) {
    host = await createHost(options);
    await host.trust.set(trust, true);
  },
  async serve({ token }) {
    return (await serveApi(host, { token, port: 0 })).url;
  },
  async firstTurn({ text, ...options }) {
    const startedAt = now();
    return runTurn(await host.sessions.create({ permissionMode: "bypassPermissions", ...options }), text, startedAt);
  },
  async nextTurn({ sessionId, text }) {
    const startedAt = now();
    return runTurn(await host.sessions.get(sessionId), text, startedAt);
  },
  async end({ sessionId }) {
    await (await host.sessions.get(sessionId)).close();
  },
  stats() {
    globalThis.gc();
    const { heapUsed, rss } = process.memoryUsage();
    return { heapMb: heapUsed / 2 ** 20, ownMb: rss / 2 ** 20, handles: process.getActiveResourcesInfo().length };
  },
  close: () => host.close(),
});
