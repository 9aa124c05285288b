import { sql } from "kysely";
import type { Dialect } from "../database.ts";

/** Roundhouse's tables have a schema of their own, so that they can share a database with an app's. */
export const SCHEMA = "roundhouse";

export const postgresDialect: Dialect = {
  now: sql`round(date_part('epoch', clock_timestamp()) * 1000)`,
  rowAddress: sql`ctid`,
  locked: (query) => query.forUpdate(),

  async hasTable(db, name) {
    const { rows } = await sql`select 1 from pg_tables where schemaname = ${SCHEMA} and tablename = ${name}`.execute(
      db,
    );
    return rows.length > 0;
  },

  searchEntries(db, terms) {
    const query = terms.map(({ text, match }) => `'${text}'${match === "start" ? ":*" : ""}`).join(" & ");
    return db.selectFrom("search_entries").where(sql<boolean>`terms @@ ${query}::tsquery`);
  },
};
