import { sql } from "kysely";
import type { Dialect } from "../database.ts";

/** A write transaction holds the whole database, so rows need no locks of their own. */
export const sqliteDialect: Dialect = {
  now: sql`round(unixepoch('subsec') * 1000)`,
  rowAddress: sql`rowid`,
  locked: (query) => query,
  async hasTable(db, name) {
    const { rows } = await sql`select 1 from sqlite_schema where type = 'table' and name = ${name}`.execute(db);
    return rows.length > 0;
  },
  searchEntries(db, terms) {
    const query = terms.map(({ text, match }) => `"${text}"${match === "start" ? "*" : ""}`).join(" AND ");
    const found = sql<number>`(select rowid from search_index where search_index match ${query})`;
    return db.selectFrom("search_entries").where("id", "in", found);
  },
};
