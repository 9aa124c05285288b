import { readFileSync } from "node:fs";
import { quiet } from "../host/world.mjs";
import { cpuMs } from "../support/processes.mjs";

const TOOL_CALLS = 8;
const TURNS_A_SESSION = 4;
const WARM_UP_SESSIONS = 2;
const SESSIONS = 8;
const CLOCK_TICK_MS = 10;

/** Commits and the write-ahead log are counted for the whole server. */
const COUNTERS = `select
  pg_snapshot_xmax(pg_current_snapshot())::text::float8 as commits,
  (pg_current_wal_lsn() - '0/0')::float8 / 1024 as "logKb",
  (select count(*) from changes)::float8 as changes,
  pg_total_relation_size('changes')::float8 / 1024 as "changesKb",
  (select sum(pg_total_relation_size(relid)) from pg_stat_user_tables where relname <> 'changes')::float8 / 1024 as "storedKb"`;

/** The user and system time of a process's children that have ended, and of theirs. */
function endedChildrenCpuMs(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return (Number(fields[13]) + Number(fields[14])) * CLOCK_TICK_MS;
}

/** What a turn uses on average. A session's first turn also starts its agent. */
export async function turnCost(world, database, engine) {
  const host = await world.startHost({ env: { ROUNDHOUSE_DATABASE_URL: database.urlFor(engine) } });
  async function afterSessions(count) {
    for (let session = 0; session < count; session++) {
      const { sessionId } = await world.turn(host, { engine, calls: TOOL_CALLS });
      for (let turn = 1; turn < TURNS_A_SESSION; turn++) await world.turn(host, { sessionId, calls: TOOL_CALLS });
      await host.call("end", { sessionId });
    }
    await quiet([host]);
    const [counters] = await database.query(COUNTERS);
    const cpu = {
      hostMs: cpuMs(host.pid),
      agentMs: endedChildrenCpuMs(host.pid),
      postgresMs: await database.cpuMs(engine),
    };
    return { ...counters, ...cpu };
  }
  try {
    const before = await afterSessions(WARM_UP_SESSIONS);
    const after = await afterSessions(SESSIONS);
    return Object.fromEntries(
      Object.keys(after).map((name) => [name, (after[name] - before[name]) / SESSIONS / TURNS_A_SESSION]),
    );
  } finally {
    await host.call("close");
    await host.stop();
  }
}
