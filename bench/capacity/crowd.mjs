// What a node does all the time, in a database that holds other nodes' sessions and requests.
import { strict as assert } from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";
import { openStore } from "../../dist/store/open-store.js";
import { quiet } from "../host/world.mjs";
import { cpuMs, tempFolder } from "../support/processes.mjs";
import { median } from "../support/rounds.mjs";

const OWN_SESSIONS = 100;
const REQUESTS_A_SESSION = 10;
const REQUEST_USD = 0.25;
const HOUR_MS = 3_600_000;

/** Sessions in the middle of a turn, a hundred to a node. The first node is the one that is measured. */
const RUNNING_SESSIONS = `with added as (
    insert into sessions (session_id, engine, cwd, model, use_extended_context, permission_mode, archived, created_at,
      updated_at, last_seq, lease_owner, lease_fence, lease_expires_at)
    select 'crowd-' || n, 'light', '/project', 'chat/big', 0, 'default', 0, n, n, 0, 'node-' || n / ${OWN_SESSIONS} || ' 1', 1, $3
    from generate_series($1::int, $2::int - 1) n returning session_id)
  insert into turns (session_id, turn_id, cause, seq, state) select session_id, 'turn', 'message', 1, 'running' from added`;

async function medianMs(work) {
  const times = [];
  while (times.length < 100) {
    const startedAt = performance.now();
    await work();
    times.push(performance.now() - startedAt);
  }
  return median(times);
}

/** The times of a node's chores, for each number of running sessions. */
export async function chores(database, sizes) {
  const store = await openStore({ home: tempFolder(), databaseUrl: database.urlFor("chores") });
  const since = new Date().setHours(0, 0, 0, 0);
  const spentBefore = await store.ledger.cost({ since });
  const leases = Array.from({ length: OWN_SESSIONS }, (_, number) => `crowd-${number}`);
  const tokens = { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 };
  const request = { at: Date.now(), sessionId: null, providerId: "chat", model: "big", keyLabel: null, tokens };
  const requests = Array(OWN_SESSIONS * REQUESTS_A_SESSION).fill({ ...request, costUsd: REQUEST_USD });
  const results = [];
  try {
    for (const [index, size] of sizes.entries()) {
      const before = sizes[index - 1] ?? 0;
      await database.query(RUNNING_SESSIONS, [before, size, Date.now() + HOUR_MS]);
      for (let added = before; added < size; added += OWN_SESSIONS) await store.ledger.add(requests);
      await database.query("analyze");
      const spent = spentBefore + size * REQUESTS_A_SESSION * REQUEST_USD;
      results.push({
        "The sweep for sessions without an owner": await medianMs(async () =>
          assert.equal((await store.sessions.withOpenWork("node-0 ")).length, OWN_SESSIONS),
        ),
        [`Renewing ${OWN_SESSIONS} leases`]: await medianMs(async () =>
          assert.deepEqual(await store.leases.renew(leases, "node-0 1", HOUR_MS), []),
        ),
        "The check of the daily cap": await medianMs(async () =>
          assert(Math.abs((await store.ledger.cost({ since })) - spent) < REQUEST_USD / 2),
        ),
      });
    }
    return results;
  } finally {
    await store.close();
  }
}

const ANNOUNCE = `with added as (
    insert into changes (origin, at, change)
    select 'elsewhere', $2, json_build_object('kind', 'session', 'sessionId', gen_random_uuid(), 'fromSeq', n)
    from generate_series(1, $1::int) n)
  select pg_notify('roundhouse', 'elsewhere')`;

/** The CPU that a node with no session takes in a second, and makes Postgres take, as the others write at each rate. */
export async function listening(world, database, rates) {
  const [seconds, batchesASecond] = [5, 50];
  const host = await world.startHost({ env: { ROUNDHOUSE_DATABASE_URL: database.urlFor("listener") } });
  await host.call("serve", { token: "made-up-access-token" });
  const used = async () => ({ hostMs: cpuMs(host.pid), postgresMs: await database.cpuMs("listener") });
  async function listen(rate) {
    const before = await used();
    for (let batch = 0; batch < seconds * batchesASecond; batch++) {
      await Promise.all([database.query(ANNOUNCE, [rate / batchesASecond, Date.now()]), sleep(1000 / batchesASecond)]);
    }
    await quiet([host]);
    const after = await used();
    return {
      hostMs: (after.hostMs - before.hostMs) / seconds,
      postgresMs: (after.postgresMs - before.postgresMs) / seconds,
    };
  }
  try {
    await listen(rates[0]);
    const results = [];
    for (const rate of rates) results.push(await listen(rate));
    return results;
  } finally {
    await host.call("close");
    await host.stop();
  }
}
