import { sql } from "kysely";
import type { Dialect } from "../database.ts";

/** Roundhouse's tables have a schema of their own, so that they can share a database with an app's. */
export const SCHEMA = "roundhouse";
const MIGRATION_LOCK = 0x726f756e;

export const postgresDialect: Dialect = {
  text: sql`text collate "C"`,
  serial: sql`bigint generated always as identity primary key`,
  now: sql`round(date_part('epoch', clock_timestamp()) * 1000)`,
  locked: (query) => query.forUpdate(),

  async hasTable(db, name) {
    const { rows } = await sql`select 1 from pg_tables where schemaname = ${SCHEMA} and tablename = ${name}`.execute(
      db,
    );
    return rows.length > 0;
  },

  async beginMigration(db) {
    await sql`select pg_advisory_xact_lock(${MIGRATION_LOCK})`.execute(db);
    // "if not exists" would need the right to create schemas even where an administrator has made this one.
    const { rows } = await sql`select 1 from pg_namespace where nspname = ${SCHEMA}`.execute(db);
    if (rows.length === 0) await db.schema.createSchema(SCHEMA).execute();
  },

  async createChangeLog(db, table) {
    await table
      .addColumn("xid", sql`xid8`, (column) => column.notNull().defaultTo(sql`pg_current_xact_id()`))
      .execute();
    await db.schema.createIndex("changes_by_transaction").on("changes").column("xid").execute();
  },

  search: {
    termsType: sql`tsvector`,
    create: (db) => db.schema.createIndex("search_index").on("search_entries").using("gin").column("terms").execute(),
    matching(db, terms) {
      const query = terms.map(({ text, match }) => `'${text}'${match === "start" ? ":*" : ""}`).join(" & ");
      return db.selectFrom("search_entries").where(sql<boolean>`terms @@ ${query}::tsquery`);
    },
    async erase(db, sessionId) {
      await db.deleteFrom("search_entries").where("session_id", "=", sessionId).execute();
    },
  },
};
