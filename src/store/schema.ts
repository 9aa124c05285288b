import { type AssistantTables, assistantTables } from "./assistant/schema.ts";
import type { Database } from "./database.ts";
import type { Store } from "./store.ts";
import type { ChangeRow } from "./tables/changes.ts";
import { type DialogRow, dialogTable } from "./tables/dialogs.ts";
import { type EventRow, eventTable } from "./tables/events.ts";
import { type FileChangeRow, fileChangeTable } from "./tables/file-changes.ts";
import { type KeyStateRow, keyStateTable } from "./tables/key-states.ts";
import { leaseTable } from "./tables/leases.ts";
import { type LedgerRow, ledgerTable } from "./tables/ledger.ts";
import { type MediaJobRow, mediaJobTable } from "./tables/media-jobs.ts";
import { type QuotaRow, quotaTable } from "./tables/quotas.ts";
import { type RequestBodyRow, requestBodyTable } from "./tables/request-bodies.ts";
import { type RuleRow, ruleTable } from "./tables/rules.ts";
import type { SearchEntryRow } from "./tables/search-entries.ts";
import type { SessionRow } from "./tables/session-row.ts";
import { sessionTable } from "./tables/sessions.ts";
import type { SpendingRow } from "./tables/spending.ts";
import { type TranscriptEntryRow, type TranscriptRow, transcriptTable } from "./tables/transcripts.ts";
import { type TrustRow, trustTable } from "./tables/trust.ts";
import { type TurnRow, turnTable } from "./tables/turns.ts";

/** Times are doubles, flags are 0 or 1, and a column named `id` is assigned by the database only to keep order. */
export interface Tables extends AssistantTables {
  schema_version: { version: number };
  changes: ChangeRow;
  sessions: SessionRow;
  events: EventRow;
  search_entries: SearchEntryRow;
  turns: TurnRow;
  dialogs: DialogRow;
  transcripts: TranscriptRow;
  transcript_entries: TranscriptEntryRow;
  rules: RuleRow;
  trust: TrustRow;
  key_states: KeyStateRow;
  quotas: QuotaRow;
  ledger: LedgerRow;
  spending: SpendingRow;
  media_jobs: MediaJobRow;
  file_changes: FileChangeRow;
  request_bodies: RequestBodyRow;
}

export function createTables(database: Database): Omit<Store, "watch" | "close"> {
  return {
    sessions: sessionTable(database),
    leases: leaseTable(database),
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
    ...assistantTables(database),
    requestBodies: requestBodyTable(database),
  };
}
