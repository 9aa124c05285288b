import { z } from "zod";
import {
  channelStatusSchema,
  conversationInputSchema,
  delegatedSessionSchema,
  documentSchema,
  noteSchema,
  notificationSchema,
  pairingSchema,
  profileNameSchema,
  taskInputSchema,
  taskSchema,
} from "../assistant.ts";
import { byChatService } from "../chat-services.ts";
import { sessionInfoSchema } from "../sessions.ts";
import { command, inSession, nothing } from "./command.ts";

const name = z.string().max(255);
/** `version`: the one that was read, or "" for a new file. If the file has changed since, saving is a conflict. */
const revision = { text: z.string(), version: z.string().optional() };
const botToken = z.strictObject({ token: z.string().max(500).nullable() });
const task = z.strictObject({ taskId: z.string().max(200) });

export const assistantCommands = {
  "assistant:get": command(
    "The assistant's settings, and its present conversation if it has one.",
    nothing,
    z.object({
      session: sessionInfoSchema.nullable(),
      profile: profileNameSchema,
      timeZone: z.string(),
      memoryFolder: z.string(),
    }),
  ),
  "assistant:newConversation": command(
    "Start the assistant's conversation afresh. Its memory, schedule and channels stay.",
    conversationInputSchema,
    z.object(inSession),
  ),
  "assistant:setProfile": command(
    "Choose the assistant's profile.",
    z.strictObject({ profile: profileNameSchema }),
    nothing,
  ),
  "assistant:getPersona": command("The persona.", nothing, documentSchema),
  "assistant:setPersona": command("Save the persona.", z.strictObject(revision), documentSchema),
  "assistant:tree": command(
    "A session and all that it has started, each before its own, with their costs.",
    z.strictObject(inSession),
    z.object({ sessions: z.array(delegatedSessionSchema) }),
  ),
  "assistant:listSessions": command(
    "The tree of the present conversation, and those of earlier ones whose work has gone on since.",
    nothing,
    z.object({ trees: z.array(z.array(delegatedSessionSchema)) }),
  ),
  "assistant:stop": command(
    "Stop a session and all that it has started, with their queued messages and background commands.",
    z.strictObject(inSession),
    nothing,
  ),
  "memory:list": command(
    "The assistant's notes, the newest first, or those that match a query.",
    z.strictObject({ query: z.string().max(1000).optional() }),
    z.object({ notes: z.array(noteSchema) }),
  ),
  "memory:read": command("A note.", z.strictObject({ name }), documentSchema),
  "memory:write": command("Save a note.", z.strictObject({ name, ...revision }), documentSchema),
  "memory:delete": command("Delete a note.", z.strictObject({ name }), nothing),
  "schedule:list": command("The scheduled tasks.", nothing, z.object({ tasks: z.array(taskSchema) })),
  "schedule:add": command("Schedule a task, with one of at, inMinutes and cron.", taskInputSchema, taskSchema),
  "schedule:pause": command("Pause or resume a task.", task.extend({ paused: z.boolean() }), nothing),
  "schedule:remove": command("Remove a task.", task, nothing),
  "notifications:list": command(
    "The newest notifications.",
    nothing,
    z.object({ notifications: z.array(notificationSchema) }),
  ),
  "notifications:markRead": command(
    "Mark a notification, and all before it, as read.",
    z.strictObject({ upTo: z.int().min(0) }),
    nothing,
  ),
  "channels:list": command(
    "The chat channels that are set up, with their paired users.",
    nothing,
    z.object({ channels: z.array(channelStatusSchema) }),
  ),
  ...byChatService("tokenCommand", ({ title }) =>
    command(`Save the token of a ${title} bot, or forget it (null).`, botToken, nothing),
  ),
  "channels:pair": command(
    "A new code that pairs whoever first sends it to the bot.",
    z.strictObject({ channel: name }),
    pairingSchema,
  ),
  "channels:unpair": command("Stop hearing a user.", z.strictObject({ channel: name, userId: name }), nothing),
};
