import { sql } from "kysely";
import type { Queries, SearchIndex } from "../database.ts";

const SCHEMA = [
  `create virtual table search_index using fts5(
     terms, content = search_entries, content_rowid = id, tokenize = ascii, detail = none, columnsize = 0)`,
  `insert into search_index (search_index, rank) values ('secure-delete', 1)`,
  `create virtual table search_terms using fts5vocab(search_index, instance)`,
  `create trigger search_entry_added after insert on search_entries begin
     insert into search_index (rowid, terms) values (new.id, new.terms);
   end`,
  `create trigger search_entry_removed after delete on search_entries begin
     insert into search_index (search_index, rowid, terms) values ('delete', old.id, old.terms);
   end`,
];

export const sqliteSearch: SearchIndex = {
  termsType: sql`text`,

  async create(db) {
    for (const statement of SCHEMA) await sql.raw(statement).execute(db);
  },

  matching(db, terms) {
    const query = terms.map(({ text, match }) => `"${text}"${match === "start" ? "*" : ""}`).join(" AND ");
    return db
      .selectFrom("search_entries")
      .where("id", "in", sql<number>`(select rowid from search_index where search_index match ${query})`);
  },

  async erase(db: Queries, sessionId) {
    await db.deleteFrom("search_entries").where("session_id", "=", sessionId).execute();
  },
};
