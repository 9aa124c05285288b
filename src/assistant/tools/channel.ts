import { randomUUID } from "node:crypto";
import { z } from "zod";
import type { PairedUser } from "../../contracts/assistant.ts";
import type { OutboxTable } from "../../store/assistant/assistant-store.ts";
import { builtInTool } from "../../tools/builtin/define.ts";
import { type McpProvider, textResult } from "../../tools/provider.ts";
import { messageTextSchema } from "./notify.ts";

function addressOf({ channel, userId }: PairedUser): string {
  return `${channel}:${userId}`;
}

/** `probe` finds the paired users of the channels that are connected. Without any, nothing is offered. */
export function channelProvider(probe: () => Promise<PairedUser[]>, outbox: OutboxTable): McpProvider {
  return {
    name: "channel",
    async provide() {
      const offered = await probe();
      if (offered.length === 0) return [];
      const known = offered.map((user) => `${addressOf(user)} (${JSON.stringify(user.name)})`).join(", ");
      const send = builtInTool({
        name: "send",
        description: `Send text to one chat at once: ${known}. Your reply to a chat message reaches it without this.`,
        input: z.object({ to: z.string(), text: messageTextSchema }),
        async run({ to, text }) {
          const user = (await probe()).find((each) => addressOf(each) === to);
          if (!user) return textResult(`${to} is not a paired chat on a connected channel.`, true);
          await outbox.add([{ key: randomUUID(), channel: user.channel, userId: user.userId, text }]);
          return "Queued.";
        },
      });
      return [{ name: "roundhouse-channel", tools: [send] }];
    },
  };
}
