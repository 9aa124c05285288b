import { strict as assert } from "node:assert";
import { randomUUID } from "node:crypto";
import { createHost } from "../../dist/index.js";
import { snapshotOf } from "../../dist/sessions/history/snapshot.js";
import { openStore } from "../../dist/store/open-store.js";
import { tempFolder } from "../support/processes.mjs";
import { median, takeTurns } from "../support/rounds.mjs";
import { atMost } from "../support/table.mjs";

const SESSION_EVENTS = 1000;
const RARE_WORDS = 50;
const ROUNDS = 10;

const rareWord = (number) => `quokka${number}x`;
/** A few words are very common and most are not, as in real text. */
const someWords = () => Array.from({ length: 12 }, () => `w${Math.floor(50_000 ** Math.random()).toString(36)}`);

export function* eventsOfTurn(turnId, word) {
  const text = () => someWords().join(" ");
  yield { type: "user_message", messageId: turnId, text: `${text()} ${word}`, attachments: [], origin: "app" };
  yield { type: "turn_started", turnId, cause: "message", model: "chat/big", permissionMode: "default" };
  for (const toolUseId of ["a", "b", "c"]) {
    yield { type: "tool_call", toolUseId, toolName: "Bash", input: { command: text() } };
    yield { type: "tool_result", toolUseId, content: [{ type: "text", text: text() }], isError: false };
  }
  yield { type: "text", text: text() };
  const tokens = { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 };
  yield { type: "result", turnId, ok: true, outcome: "completed", text: "", costUsd: 0, durationMs: 1, tokens };
}

export async function addSession(store, size, wordAt) {
  const settings = { cwd: "/project", model: "chat/big", useExtendedContext: false, effort: null, title: "Past work" };
  const state = { permissionMode: "default", archived: false, parentId: null, conversationId: null };
  const { session, events, turns } = snapshotOf({ ...settings, ...state, sessionId: randomUUID(), engine: "light" });
  while (events.length < size) {
    const turnId = randomUUID();
    turns.push({ turnId, cause: "message", seq: events.length + 1, outcome: "completed", checkpoint: null });
    events.push(...eventsOfTurn(turnId, wordAt()));
  }
  await store.sessions.create({ session, events, turns });
  return session.sessionId;
}

/** A tenth of the events are in the session that is measured, so it grows with the store. Each rare word occurs once. */
async function fill(size) {
  const home = tempFolder();
  const store = await openStore({ home });
  const turnsApart = size / 10 / RARE_WORDS;
  let turn = 0;
  const wordAt = () => (turn++ % turnsApart === 0 ? rareWord((turn - 1) / turnsApart) : "");
  const sessionId = await addSession(store, size / 10, wordAt);
  for (let events = size / 10; events < size; events += SESSION_EVENTS) await addSession(store, SESSION_EVENTS, wordAt);
  return { store, sessionId, host: await createHost({ home, env: {}, config: {} }) };
}

const WORK = {
  async "Opening a session"({ host, sessionId }) {
    const session = await host.sessions.open(sessionId);
    const [{ lastSeq }, { events }] = await Promise.all([session.info(), session.history({ limit: 100 })]);
    assert.deepEqual([events.length, events.at(-1).seq], [100, lastSeq]);
  },
  async "Appending an event"({ store, sessionId }) {
    const text = someWords().join(" ");
    const [stored] = await store.sessions.update(sessionId, {}, [{ type: "text", text }]);
    assert.equal(stored.text, text);
  },
  async "Finding a rare word"({ host }, number) {
    const hits = await host.sessions.search({ query: rareWord(number) });
    assert.equal(hits.length, 1);
    assert(JSON.stringify(hits[0].snippet).includes(rareWord(number)));
  },
};

export async function* store() {
  const sizes = { large: await fill(1_000_000), small: await fill(100_000) };
  try {
    for (const [name, work] of Object.entries(WORK)) {
      const { large, small } = await takeTurns(sizes, ROUNDS, async (filled) => {
        const times = [];
        for (let number = 0; number < RARE_WORDS; number++) {
          const startedAt = performance.now();
          await work(filled, number);
          times.push(performance.now() - startedAt);
        }
        return median(times);
      });
      const against = "the same among 100,000";
      yield {
        work: `${name} among 1,000,000 events`,
        against,
        unit: "ms",
        ours: large,
        theirs: small,
        target: atMost(2),
      };
    }
  } finally {
    for (const filled of Object.values(sizes)) await Promise.all([filled.host.close(), filled.store.close()]);
  }
}
