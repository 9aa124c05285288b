import type { Selectable } from "kysely";
import type { Task } from "../../contracts/assistant.ts";
import type { Database } from "../database.ts";
import type { Tables } from "../schema.ts";
import type { TaskTable } from "./assistant-store.ts";
import { deliver } from "./jobs.ts";
import { giveRole } from "./roles.ts";

export function taskTable({ read, write }: Database): TaskTable {
  return {
    add: ({ taskId, paused, nextRunAt, lastRunAt, sessionId, ...definition }) =>
      write(async ({ db }) => {
        await db
          .insertInto("tasks")
          .values({
            task_id: taskId,
            definition: JSON.stringify(definition),
            paused: Number(paused),
            next_run_at: nextRunAt,
            last_run_at: lastRunAt,
            session_id: sessionId,
          })
          .execute();
      }),

    list: (dueBy) =>
      read(async (db) => {
        let query = db.selectFrom("tasks").selectAll().orderBy("id");
        if (dueBy !== undefined) query = query.where("paused", "=", 0).where("next_run_at", "<=", dueBy);
        return (await query.execute()).map(toTask);
      }),

    update: (taskId, { paused, nextRunAt }) =>
      write(async ({ db }) => {
        await db
          .updateTable("tasks")
          .set({ paused: Number(paused), next_run_at: nextRunAt })
          .where("task_id", "=", taskId)
          // A last run that was taken meanwhile must not come back.
          .where("next_run_at", "is not", null)
          .execute();
      }),

    remove: (taskId) =>
      write(async ({ db }) => {
        const { numDeletedRows } = await db.deleteFrom("tasks").where("task_id", "=", taskId).executeTakeFirst();
        return numDeletedRows > 0n;
      }),

    claim: (task, { nextRunAt, lastRunAt }, delivery) =>
      write(async (transaction) => {
        const sessionId = delivery.job?.sessionId;
        const { numUpdatedRows } = await transaction.db
          .updateTable("tasks")
          .set({ next_run_at: nextRunAt, last_run_at: lastRunAt, session_id: sessionId })
          .where("task_id", "=", task.taskId)
          .where("paused", "=", 0)
          .where("next_run_at", "=", task.nextRunAt)
          .executeTakeFirst();
        if (numUpdatedRows === 0n) return false;
        if (sessionId) await giveRole(transaction, sessionId, "task");
        await deliver(transaction, delivery);
        return true;
      }),
  };
}

function toTask(row: Selectable<Tables["tasks"]>): Task {
  return {
    ...JSON.parse(row.definition),
    taskId: row.task_id,
    paused: row.paused === 1,
    nextRunAt: row.next_run_at,
    lastRunAt: row.last_run_at,
    sessionId: row.session_id,
  };
}
