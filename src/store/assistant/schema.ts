import type { Database, Transaction } from "../database.ts";
import type { AssistantStore } from "./assistant-store.ts";
import {
  type ChannelLeaseRow,
  channelTable,
  createChannels,
  type PairedUserRow,
  type PairingCodeRow,
} from "./channels.ts";
import { createJobs, type JobRow, jobTable, type ReceiptRow } from "./jobs.ts";
import { createNotifications, type NotificationRow, notificationTable } from "./notifications.ts";
import { createOutbox, type OutboxRow, outboxTable } from "./outbox.ts";
import { type CurrentConversationRow, createRoles, type LastModelRow, type RoleRow, roleTable } from "./roles.ts";
import { createTasks, type TaskRow, taskTable } from "./tasks.ts";

export interface AssistantTables {
  roles: RoleRow;
  current_conversation: CurrentConversationRow;
  last_assistant_model: LastModelRow;
  errands: JobRow;
  receipts: ReceiptRow;
  tasks: TaskRow;
  notifications: NotificationRow;
  channel_leases: ChannelLeaseRow;
  pairing_codes: PairingCodeRow;
  paired_users: PairedUserRow;
  outbox: OutboxRow;
}

export async function createAssistant(transaction: Transaction): Promise<void> {
  for (const create of [createRoles, createJobs, createTasks, createNotifications, createChannels, createOutbox]) {
    await create(transaction);
  }
}

export function assistantTables(database: Database): AssistantStore {
  return {
    roles: roleTable(database),
    jobs: jobTable(database),
    tasks: taskTable(database),
    notifications: notificationTable(database),
    channels: channelTable(database),
    outbox: outboxTable(database),
  };
}
