import { sql } from "kysely";
import type { Database } from "../database.ts";
import type { RequestBodyTable } from "../store.ts";
import { isShown } from "./session-row.ts";

const KEPT = 200;

export function requestBodyTable({ read, write }: Database): RequestBodyTable {
  return {
    add: (sessionId, bodiesId, bodies) =>
      write(async ({ db, dialect }) => {
        const session = dialect.locked(db.selectFrom("sessions").select("session_id").where("hidden", "is", null));
        if (!(await session.where("session_id", "=", sessionId).executeTakeFirst())) return;
        await db
          .insertInto("request_bodies")
          .values({ bodies_id: bodiesId, session_id: sessionId, ...bodies })
          .execute();
        const newestSurplus = db.selectFrom("request_bodies").select("id").orderBy("id", "desc").limit(1).offset(KEPT);
        await db.deleteFrom("request_bodies").where("id", "<=", newestSurplus).execute();
      }),

    get: (bodiesId) =>
      read((db) =>
        db
          .selectFrom("request_bodies")
          .select(["request", "reply"])
          .where("bodies_id", "=", bodiesId)
          .where(isShown(sql`request_bodies.session_id`))
          .executeTakeFirst(),
      ),
  };
}
