import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "kysely";
import { RoundhouseError } from "../../contracts/errors.ts";
import { isJsonObject } from "../../contracts/json.ts";
import type { Database, Queries } from "../database.ts";
import { migrate } from "../migrate.ts";
import { ChangeLog } from "../tables/changes.ts";
import type { TableCall } from "../worker-protocol.ts";
import { ChangeFeed } from "./change-feed.ts";
import { Connections } from "./connections.ts";
import { postgresDialect } from "./dialect.ts";
import { DriverError } from "./errors.ts";
import { postgresMigrator } from "./migrator.ts";
import { postgresSettings } from "./settings.ts";

/** How long a call waits for a server that is restarting. */
const PATIENCE_MS = 15_000;
const SESSION_TABLES = new Set(["sessions", "leases", "events", "turns", "dialogs", "transcripts"]);

export async function openPostgres(databaseUrl: string): Promise<Database> {
  const { config, name } = postgresSettings(databaseUrl);
  const connections = new Connections(config);
  const changeLog = new ChangeLog(postgresDialect);
  const feed = new ChangeFeed(config, (work) => attempt(work, 0), changeLog.origin);
  // A server that has never answered is more likely a wrong URL than a restart.
  let patienceMs = 0;

  async function attempt<Result>(
    work: (db: Queries) => Promise<Result>,
    patience: number,
    pool = connections,
  ): Promise<Result> {
    let deadline: number | undefined;
    for (let pause = 10; ; pause = Math.min(pause * 2, 500)) {
      try {
        return await pool.use(work);
      } catch (error) {
        if (!(error instanceof DriverError)) throw error;
        deadline ??= performance.now() + patience;
        if (!error.transient || performance.now() >= deadline) throw error.explain(name);
        await sleep(pause);
      }
    }
  }

  const database: Database = {
    name,
    dialect: postgresDialect,
    queueOf,
    read: (work) => attempt(work, patienceMs),

    async write(work) {
      const { result, announced } = await attempt(
        (db) => inTransaction(db, name, () => changeLog.record(db, work)),
        patienceMs,
      );
      if (announced) feed.wakeOthers();
      return result;
    },

    // Dead rows are the business of the server's vacuum.
    purgeDeleted: async () => {},
    watch: (listener) => feed.follow(listener),

    async close() {
      await feed.close();
      await connections.close();
    },
  };

  // Rebuilding a large table takes longer than any other query may.
  const untimed = new Connections({ ...config, query_timeout: 0 });
  const migrator = postgresMigrator((work) => attempt((db) => inTransaction(db, name, () => work(db)), 0, untimed));
  try {
    const migrated = await migrate(database, migrator);
    patienceMs = PATIENCE_MS;
    return migrated;
  } catch (error) {
    await database.close();
    throw error;
  } finally {
    await untimed.close();
  }
}

async function inTransaction<Result>(db: Queries, name: string, work: () => Promise<Result>): Promise<Result> {
  await sql`begin isolation level read committed`.execute(db);
  const result = await work().catch(async (error: unknown) => {
    if (!(error instanceof DriverError)) await sql`rollback`.execute(db);
    throw error;
  });
  await sql`commit`.execute(db).catch((error: unknown) => {
    if (!(error instanceof DriverError && error.leavesDoubt)) throw error;
    // Trying again could store it twice.
    throw new RoundhouseError(
      "storage",
      `The connection to ${name} broke as a write was being committed: ${error.message}.`,
      {
        remedy:
          "The write may or may not have been saved. Look before you repeat it, or send again with the same message id.",
      },
    );
  });
  return result;
}

/** A session's calls keep their order, and do not wait for another session's. The other tables have a queue each. */
function queueOf({ table, method, args: [subject] }: TableCall): string {
  if (!SESSION_TABLES.has(table)) return table;
  if (!isJsonObject(subject)) return typeof subject === "string" ? subject : `${table}.${method}`;
  const { sessionId, scope } = isJsonObject(subject.session) ? subject.session : subject;
  return String(sessionId ?? scope ?? `${table}.${method}`);
}
