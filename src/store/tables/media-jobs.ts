import type { Database } from "../database.ts";
import type { MediaJobTable } from "../store.ts";

export function mediaJobTable({ read, write }: Database): MediaJobTable {
  return {
    list: (sessionId) =>
      read(async (db) => {
        const query = db.selectFrom("media_jobs").select("job").where("session_id", "=", sessionId).orderBy("at");
        return (await query.execute()).map(({ job }) => JSON.parse(job));
      }),

    add: (sessionId, job) =>
      write(async ({ db }) => {
        const added = await db
          .insertInto("media_jobs")
          .values({ session_id: sessionId, job_id: job.jobId, at: job.at, job: JSON.stringify(job) })
          .onConflict((conflict) => conflict.doNothing())
          .returning("job_id")
          .executeTakeFirst();
        return added !== undefined;
      }),

    update: (sessionId, job) =>
      write(async ({ db }) => {
        const query = db.updateTable("media_jobs").set({ job: JSON.stringify(job) });
        await query.where("session_id", "=", sessionId).where("job_id", "=", job.jobId).execute();
      }),

    remove: (sessionId, jobId) =>
      write(async ({ db }) => {
        await db.deleteFrom("media_jobs").where("session_id", "=", sessionId).where("job_id", "=", jobId).execute();
      }),
  };
}
