import { sql } from "kysely";
import type { Queries } from "../database.ts";
import { type Migrator, runMigrations } from "../migrate.ts";
import { postgresDialect, SCHEMA } from "./dialect.ts";

const MIGRATION_LOCK = 0x726f756e;

export function postgresMigrator(transact: Migrator["exclusively"]): Migrator {
  return {
    exclusively: (work) => transact((db) => lock(db).then(() => work(db))),

    apply: (db, migrations) => runMigrations(db, migrations, "postgres"),
  };
}

async function lock(db: Queries): Promise<void> {
  await sql`select pg_advisory_xact_lock(${MIGRATION_LOCK})`.execute(db);
  // "if not exists" would need the right to create schemas even where an administrator has made this one.
  const { rows } = await sql`select 1 from pg_namespace where nspname = ${SCHEMA}`.execute(db);
  if (rows.length === 0) await db.schema.createSchema(SCHEMA).execute();
  // Every write reads this table first, so this waits for those under way and holds back the rest.
  if (await postgresDialect.hasTable(db, "schema_version")) await sql`lock table schema_version`.execute(db);
}
