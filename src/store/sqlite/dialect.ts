import { sql } from "kysely";
import type { Dialect } from "../database.ts";
import { sqliteSearch } from "./search-index.ts";

/** A write transaction holds the whole database, so rows and the schema need no locks of their own. */
export const sqliteDialect: Dialect = {
  text: sql`text`,
  serial: sql`integer primary key`,
  now: sql`round(unixepoch('subsec') * 1000)`,
  locked: (query) => query,
  async hasTable(db, name) {
    const { rows } = await sql`select 1 from sqlite_schema where type = 'table' and name = ${name}`.execute(db);
    return rows.length > 0;
  },
  beginMigration: async () => {},
  createChangeLog: (_db, table) => table.execute(),
  search: sqliteSearch,
};
