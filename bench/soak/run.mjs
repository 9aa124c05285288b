// `npm run soak [-- --minutes N]`: one host under steady load and faults. It fails on a wrong event or on growth.
import { strict as assert } from "node:assert";
import { setMaxListeners } from "node:events";
import { readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { createClient } from "../../dist/client/index.js";
import { startWorld } from "../host/world.mjs";
import { processTree, residentMb } from "../support/processes.mjs";
import { median } from "../support/rounds.mjs";
import { atMost, formatTable, isMissed } from "../support/table.mjs";
import { around, Conversation } from "./conversation.mjs";

/** A session gives way to a new one after a few turns, so that the load stays level and ended sessions count too. */
const USERS = [
  { engine: "claude-sdk", count: 30, meanPauseMs: 30_000, meanTurns: 4 },
  { engine: "light", count: 500, meanPauseMs: 90_000, meanTurns: 2 },
];
const ARRIVAL_MS = 60_000;
const LEAST_MINUTES = 3;
const SAMPLES = 30;
/** Sessions come and go, so the figures waver. */
const ALLOWED_GROWTH = 1.1;
const TOKEN = "made-up-access-token";

const minutes = Number(parseArgs({ options: { minutes: { type: "string", default: "20" } } }).values.minutes);
if (!(minutes >= LEAST_MINUTES) || process.platform !== "linux") {
  console.error(`The soak needs Linux's /proc, and --minutes of ${LEAST_MINUTES} or more.`);
  process.exit(2);
}
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => process.exit(130));

const counts = { sessions: 0, turns: 0, events: 0, "rate limits": 0, "cut streams": 0, disconnects: 0 };

/** At most one in a turn, which is within what both engines retry. */
function fault(answer, task) {
  if (task.faulted || Math.random() > 0.04) return undefined;
  task.faulted = true;
  const kind = Math.random() < 0.3 ? "rate limits" : "cut streams";
  counts[kind]++;
  if (kind === "rate limits") return { error: "rate_limit", retryAfterSeconds: 1 };
  return { ...answer, fault: ["reset", "truncate", "error"][Math.floor(Math.random() * 3)] };
}

const world = await startWorld({ fault });
const host = await world.startHost({ keepWarm: true, settings: { sessions: { maxLive: USERS[0].count } } });
const client = createClient({ baseUrl: await host.call("serve", { token: TOKEN }), token: TOKEN });
const stop = new AbortController();
setMaxListeners(0, stop.signal);
const pause = (ms) => sleep(ms, undefined, { signal: stop.signal }).catch(() => {});

async function user({ engine, meanPauseMs, meanTurns }) {
  await pause(Math.random() * ARRIVAL_MS);
  while (!stop.signal.aborted) {
    const settings = { cwd: world.cwd, engine, permissionMode: "bypassPermissions" };
    const { sessionId } = await client.call("agent:createSession", settings);
    const conversation = new Conversation(client, sessionId, counts);
    counts.sessions++;
    do {
      const task = world.newTask(around(2));
      await conversation.runTurn(task);
      task.forget();
      await pause(around(meanPauseMs));
    } while (!stop.signal.aborted && Math.random() > 1 / meanTurns);
    // At the end, one at a time.
    if (stop.signal.aborted) return conversation;
    await conversation.end();
  }
}

async function sample() {
  const { heapMb, ownMb, handles } = await host.call("stats");
  return {
    "The host's heap (MB)": heapMb,
    "The host's resident memory (MB)": ownMb,
    "Its subprocesses' resident memory (MB)": residentMb(host.pid) - ownMb,
    "Open files and sockets": readdirSync(`/proc/${host.pid}/fd`).length,
    "Handles and timers": handles,
    Processes: processTree(host.pid).length,
  };
}

async function watch() {
  const warmUpMs = Math.max(1.5 * ARRIVAL_MS, (minutes * 60_000) / 4);
  const samples = [];
  await sleep(warmUpMs);
  while (samples.length < SAMPLES) {
    await sleep((minutes * 60_000 - warmUpMs) / SAMPLES);
    samples.push(await sample());
    console.error([counts.turns, ...Object.values(samples.at(-1)).map(Math.round)].join("\t"));
  }
  stop.abort();
  return samples;
}

console.error(
  `Soaking for ${minutes} minutes. After the warm-up, each line has the turns so far and the table's figures.`,
);
const users = USERS.flatMap((kind) => Array.from({ length: kind.count }, () => user(kind)));
const [samples, ...conversations] = await Promise.all([watch(), ...users]);
for (const conversation of conversations) await conversation?.end();
assert.deepEqual(world.provider.rejections, []);
for (const [name, count] of Object.entries(counts)) assert(count > 0, `There were no ${name}`);
await host.call("close");

const rows = Object.keys(samples[0]).map((work) => {
  const [theirs, ours] = [samples.slice(0, SAMPLES / 3), samples.slice(-SAMPLES / 3)].map((third) =>
    median(third.map((figures) => figures[work])),
  );
  return {
    work: `${work}, last third`,
    against: "the first third",
    unit: "",
    ours,
    theirs,
    target: atMost(ALLOWED_GROWTH),
  };
});
const totals = Object.entries(counts).map(([name, count]) => `${count} ${name}`);
console.log(`\n${formatTable(rows)}\n\n${totals.join(", ")}. No event was lost or doubled.`);
process.exit(rows.some(isMissed) ? 1 : 0);
