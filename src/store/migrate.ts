import { sql } from "kysely";
import { RoundhouseError } from "../contracts/errors.ts";
import type { Database, Queries } from "./database.ts";
import { MIGRATIONS, type Migration, type Query } from "./migrations/index.ts";
import { isAnyLeaseHeld } from "./tables/leases.ts";

const READS_RECHECK_MS = 1000;

/** What each database does its own way in a migration. */
export interface Migrator {
  /** Runs `work` in a transaction that keeps every other writer out. */
  exclusively(work: (db: Queries) => Promise<void>): Promise<void>;
  apply(db: Queries, migrations: Migration[], fromVersion: number): Promise<void>;
}

/**
 * Brings the schema up to date in one transaction; an up-to-date database is only read. What it returns refuses to
 * work once a newer build has migrated the database further.
 */
export async function migrate(database: Database, migrator: Migrator): Promise<Database> {
  const { name, dialect } = database;
  const latest = MIGRATIONS.length;
  let recheckAt = 0;

  async function checkedVersion(db: Queries): Promise<number> {
    const { version } = await db.selectFrom("schema_version").select("version").executeTakeFirstOrThrow();
    recheckAt = version > latest ? 0 : performance.now() + READS_RECHECK_MS;
    if (version <= latest) return version;
    const problem = `The database ${name} is from a newer version of Roundhouse (schema ${version}; this one knows ${latest}).`;
    throw new RoundhouseError("storage", problem, {
      remedy: "Upgrade Roundhouse, and start it again. The database has not been changed.",
    });
  }
  const versionOf = async (db: Queries): Promise<number> =>
    (await dialect.hasTable(db, "schema_version")) ? checkedVersion(db) : 0;

  if ((await database.read(versionOf)) < latest) {
    await migrator.exclusively(async (db) => {
      const version = await versionOf(db);
      if (version === latest) return;
      if (version > 0 && (await isAnyLeaseHeld(db, dialect))) {
        throw new RoundhouseError(
          "conflict",
          `The database ${name} needs an upgrade, but an older Roundhouse is using it.`,
          {
            remedy:
              "Stop that one, and try again. If it was killed, wait ten seconds. The database has not been changed.",
          },
        );
      }
      await migrator.apply(db, MIGRATIONS.slice(version), version);
      await db.updateTable("schema_version").set({ version: latest }).execute();
    });
  }

  return {
    ...database,
    read: (work) =>
      database.read(async (db) => {
        if (performance.now() >= recheckAt) await checkedVersion(db);
        return work(db);
      }),
    write: (work) => database.write((transaction) => checkedVersion(transaction.db).then(() => work(transaction))),
  };
}

export async function runMigrations(db: Queries, migrations: Migration[], kind: "sqlite" | "postgres"): Promise<void> {
  const query: Query = async <Row>(statement: TemplateStringsArray, ...values: unknown[]) =>
    (await sql<Row>(statement, ...values).execute(db)).rows;
  for (const migration of migrations) {
    for (const statement of migration[kind]) await sql.raw(statement).execute(db);
    await migration.moveRows?.(query);
  }
}
