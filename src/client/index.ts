export type { CommandInput, CommandName, CommandOutput } from "../contracts/commands/index.ts";
export { type Conversation, type ConversationTurn, conversationOf } from "../contracts/conversation.ts";
export type * from "../contracts/dialogs.ts";
export { type ErrorCode, type ErrorInfo, RoundhouseError } from "../contracts/errors.ts";
export type { Channel, EventOf, LiveEvent, SessionEvent, StoredEvent } from "../contracts/events.ts";
export type { Attachment, PermissionMode, SearchHit, SessionInfo } from "../contracts/sessions.ts";
export type { Client, StreamOptions } from "./client.ts";
export { createClient, exchangeLaunchCode, type HttpClient, type HttpClientOptions } from "./http-client.ts";
export { createIpcClient, type IpcRenderer } from "./ipc-client.ts";
