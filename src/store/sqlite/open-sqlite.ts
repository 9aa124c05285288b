import { setTimeout as sleep } from "node:timers/promises";
import type { DatabaseSyncInstance } from "@photostructure/sqlite";
import { markAsUsed } from "../data-folder.ts";
import type { Database, Queries } from "../database.ts";
import { KeyedQueue } from "../keyed-queue.ts";
import { migrate } from "../migrate.ts";
import { ChangeLog } from "../tables/changes.ts";
import { beginWrite, connect, emptyLog } from "./connection.ts";
import { sqliteDialect } from "./dialect.ts";
import { explainSqliteError, sqliteCode } from "./errors.ts";
import { sqliteMigrator } from "./migrator.ts";

export async function openSqlite(file: string): Promise<Database> {
  let database: Database | undefined;
  try {
    const { connection, db } = connect(file);
    database = sqliteDatabase(file, connection, db);
    await enterWalMode(connection);
    const migrated = await migrate(database, sqliteMigrator(database, connection));
    markAsUsed(file);
    return migrated;
  } catch (error) {
    await database?.close();
    throw explainSqliteError(error, file);
  }
}

/** SQLite does not wait for the lock that this needs, and another process may be doing the same. */
async function enterWalMode(connection: DatabaseSyncInstance): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      return connection.exec("pragma journal_mode = wal");
    } catch (error) {
      if (sqliteCode(error) !== "SQLITE_BUSY" || attempt === 20) throw error;
      await sleep(attempt * 10 * Math.random());
    }
  }
}

function sqliteDatabase(file: string, connection: DatabaseSyncInstance, db: Queries): Database {
  const changeLog = new ChangeLog(sqliteDialect);
  const turns = new KeyedQueue();
  let poll = async (): Promise<void> => {};

  const read: Database["read"] = (work) =>
    turns
      .run(file, () => work(db))
      .catch((error: unknown) => {
        throw explainSqliteError(error, file);
      });

  return {
    name: file,
    dialect: sqliteDialect,
    read,
    queueOf: () => file,

    write: (work) =>
      read(async () => {
        beginWrite(connection);
        try {
          const { result } = await changeLog.record(db, work);
          connection.exec("commit");
          return result;
        } finally {
          if (connection.isTransaction) connection.exec("rollback");
        }
      }),

    purgeDeleted: () => read(async () => emptyLog(connection)),

    async watch(listener) {
      // This number moves only when another connection commits, and costs no disk access to read.
      const dataVersion = connection.prepare("pragma data_version");
      let seenVersion: unknown;
      const newest = db.selectFrom("changes").select("id").orderBy("id", "desc").limit(1);
      let seenId = (await read(() => newest.executeTakeFirst()))?.id ?? 0;

      poll = async () => {
        const version = dataVersion.get().data_version;
        if (version === seenVersion) return;
        const rows = await db
          .selectFrom("changes")
          .select(["id", "change"])
          .where("id", ">", seenId)
          .where("origin", "<>", changeLog.origin)
          .orderBy("id")
          .execute();
        seenVersion = version;
        seenId = rows.at(-1)?.id ?? seenId;
        if (rows.length > 0) listener(rows.map(({ change }) => JSON.parse(change)));
      };
    },

    // One that fails is made good by the next one, and the same failure reaches whoever calls the store.
    poll: () => read(poll).catch(() => {}),
    close: () => read(async () => connection.close()),
  };
}
