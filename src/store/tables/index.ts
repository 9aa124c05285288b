import { channelTable } from "../assistant/channels.ts";
import { jobTable } from "../assistant/jobs.ts";
import { notificationTable } from "../assistant/notifications.ts";
import { outboxTable } from "../assistant/outbox.ts";
import { roleTable } from "../assistant/roles.ts";
import { taskTable } from "../assistant/tasks.ts";
import type { Database } from "../database.ts";
import type { StepTables } from "../steps.ts";
import { dialogTable } from "./dialogs.ts";
import { eventTable } from "./events.ts";
import { fileChangeTable } from "./file-changes.ts";
import { fileTable } from "./files.ts";
import { keyStateTable } from "./key-states.ts";
import { leaseTables } from "./leases.ts";
import { ledgerTable } from "./ledger.ts";
import { mediaJobTable } from "./media-jobs.ts";
import { quotaTable } from "./quotas.ts";
import { requestBodyTable } from "./request-bodies.ts";
import { ruleTable } from "./rules.ts";
import { sessionTable } from "./sessions.ts";
import { transcriptTable } from "./transcripts.ts";
import { trustTable } from "./trust.ts";
import { turnTable } from "./turns.ts";

export function createTables(database: Database): StepTables {
  return {
    sessions: sessionTable(database),
    ...leaseTables(database),
    events: eventTable(database),
    turns: turnTable(database),
    dialogs: dialogTable(database),
    transcripts: transcriptTable(database),
    rules: ruleTable(database),
    trust: trustTable(database),
    keys: keyStateTable(database),
    quotas: quotaTable(database),
    ledger: ledgerTable(database),
    mediaJobs: mediaJobTable(database),
    fileChanges: fileChangeTable(database),
    files: fileTable(database),
    requestBodies: requestBodyTable(database),
    roles: roleTable(database),
    jobs: jobTable(database),
    tasks: taskTable(database),
    notifications: notificationTable(database),
    channels: channelTable(database),
    outbox: outboxTable(database),
  };
}
