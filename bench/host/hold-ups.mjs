import { strict as assert } from "node:assert";
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { createHost } from "../../dist/index.js";
import { openStore } from "../../dist/store/open-store.js";
import { tempFolder } from "../support/processes.mjs";
import { atMost } from "../support/table.mjs";
import { addSession } from "./store.mjs";

const EVENTS = 24_000;
const ALLOWED_MS = 100;
const PAUSE_MS = 5;

/** The longest that a small write waits while `work` runs. Its pause counts too, so a blocked event loop shows. */
async function longestWait(writers, work) {
  let done = false;
  const waits = writers.map(async (write) => {
    let longest = 0;
    while (!done) {
      const startedAt = performance.now();
      await sleep(PAUSE_MS);
      await write();
      longest = Math.max(longest, performance.now() - startedAt - PAUSE_MS);
    }
    return longest;
  });
  const startedAt = performance.now();
  const result = await work().finally(() => {
    done = true;
  });
  return { result, tookMs: performance.now() - startedAt, longest: Math.max(...(await Promise.all(waits))) };
}

/** Other sessions write through the same host, and through a connection of their own as another process does. */
export async function* holdUps() {
  const home = tempFolder();
  const store = await openStore({ home });
  const sessionId = await addSession(store, EVENTS, () => "common");
  const entries = Array.from({ length: EVENTS }, (_, n) => ({
    uuid: randomUUID(),
    role: n % 2 ? "assistant" : "user",
    content: [{ type: "text", text: "word ".repeat(100) }],
  }));
  await store.transcripts.append({ scope: sessionId, conversationId: "long", subpath: "" }, entries);
  await store.sessions.update(sessionId, { conversationId: "long" }, []);
  const [nearId, farId] = [await addSession(store, 1, () => ""), await addSession(store, 1, () => "")];
  const host = await createHost({ home, env: {}, config: {} });
  try {
    const [large, near] = [await host.sessions.get(sessionId), await host.sessions.get(nearId)];
    const writers = [
      () => near.update({ title: randomUUID() }),
      () => store.sessions.update(farId, {}, [{ type: "text", text: "meanwhile" }]),
    ];
    const results = {};
    const work = {
      // Shows how much of each figure is the machine's.
      "mere presence": () => sleep(10_000),
      export: () => large.export("json"),
      import: () => host.sessions.import(results.export, { cwd: home }),
      fork: () => large.fork(),
      search: () => host.sessions.search({ query: "common" }),
      delete: () => large.delete(),
    };
    for (const [name, run] of Object.entries(work)) {
      const { result, tookMs, longest } = await longestWait(writers, run);
      results[name] = result;
      console.error(`  ${name} took ${Math.round(tookMs)} ms`);
      yield {
        work: `Longest hold-up by the ${name} of 24,000 events`,
        against: "the most allowed",
        unit: "ms",
        ours: longest,
        theirs: ALLOWED_MS,
        target: atMost(1),
      };
    }
    for (const copy of [results.import, results.fork]) assert((await copy.info()).lastSeq >= EVENTS);
  } finally {
    await Promise.all([host.close(), store.close()]);
  }
}
