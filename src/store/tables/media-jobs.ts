import type { Database, Transaction } from "../database.ts";
import { ownedBySession, required } from "./columns.ts";

/** A paid media request. It is stored before it is sent, so that neither a timeout nor a crash gets it sent twice. */
export interface MediaJob {
  /** The request's hash, a dash, and which submission of that request it is. */
  jobId: string;
  at: number;
  /** `provider/model`. */
  model: string;
  /** Where the provider works on after answering: its name for the job, and the key that may ask about it. */
  operation?: { name: string; keyFingerprint: string | null };
  /** Set once the result is saved. With neither this nor an operation, the outcome is unknown. */
  file?: string;
}

export interface MediaJobTable {
  /** The oldest first. */
  list(sessionId: string): Promise<MediaJob[]>;
  /** False if the session has a job of that id. */
  add(sessionId: string, job: MediaJob): Promise<boolean>;
  update(sessionId: string, job: MediaJob): Promise<void>;
  remove(sessionId: string, jobId: string): Promise<void>;
}

export interface MediaJobRow {
  session_id: string;
  job_id: string;
  at: number;
  job: string;
}

export async function createMediaJobs({ db, dialect: { text } }: Transaction): Promise<void> {
  await db.schema
    .createTable("media_jobs")
    .addColumn("session_id", text, ownedBySession)
    .addColumn("job_id", text, required)
    .addColumn("at", "double precision", required)
    .addColumn("job", text, required)
    .addPrimaryKeyConstraint("media_jobs_key", ["session_id", "job_id"])
    .execute();
}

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
