import { byChatService } from "../../contracts/chat-services.ts";
import type { assistantCommands } from "../../contracts/commands/assistant.ts";
import { toSessionInfo } from "../../sessions/session-record.ts";
import type { ApiHost } from "../api-host.ts";
import type { Handlers } from "./handlers.ts";

export function assistantHandlers({ assistant, config }: ApiHost): Handlers<typeof assistantCommands> {
  const { conversation, persona, memory, schedule, notifications, channels } = assistant;
  return {
    async "assistant:get"() {
      const session = await conversation.current();
      return {
        session: session ? toSessionInfo(session) : null,
        profile: config.current.assistant.profile,
        timeZone: schedule.timeZone,
        memoryFolder: memory.folder,
      };
    },
    "assistant:newConversation": async (input) => ({ sessionId: (await conversation.restart(input)).id }),
    "assistant:setProfile": async ({ profile }) =>
      void config.edit([{ path: ["assistant", "profile"], value: profile }]),
    "assistant:getPersona": async () => persona.read({ anyLength: true }),
    "assistant:setPersona": async ({ text, version }) => persona.write(text, version),
    "assistant:tree": async ({ sessionId }) => ({ sessions: await assistant.tree(sessionId) }),
    "assistant:listSessions": async () => ({ trees: await assistant.trees() }),
    "assistant:stop": ({ sessionId }) => assistant.stop(sessionId),
    "memory:list": async ({ query }) => ({ notes: await memory.list(query) }),
    "memory:read": ({ name }) => memory.read(name, { anyLength: true }),
    "memory:write": ({ name, text, version }) => memory.write(name, text, version),
    "memory:delete": ({ name }) => memory.delete(name),
    "schedule:list": async () => ({ tasks: await schedule.list() }),
    "schedule:add": (input) => schedule.add(input),
    "schedule:pause": ({ taskId, paused }) => schedule.pause(taskId, paused),
    "schedule:remove": ({ taskId }) => schedule.remove(taskId),
    "notifications:list": async () => ({ notifications: await notifications.list() }),
    "notifications:markRead": ({ upTo }) => notifications.markRead(upTo),
    "channels:list": async () => ({ channels: await channels.list() }),
    ...byChatService(
      "tokenCommand",
      (service) =>
        async ({ token }: { token: string | null }) =>
          channels.setToken(service, token),
    ),
    "channels:pair": ({ channel }) => channels.pair(channel),
    "channels:unpair": ({ channel, userId }) => channels.unpair(channel, userId),
  };
}
