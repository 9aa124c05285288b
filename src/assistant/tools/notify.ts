import { z } from "zod";
import { notice } from "../../contracts/notices.ts";
import type { NotificationTable } from "../../store/assistant/assistant-store.ts";
import { defineTool, type McpProvider, textResult } from "../../tools/provider.ts";

export const messageTextSchema = z.string().trim().min(1).max(20_000);

export function notifyProvider(notifications: NotificationTable): McpProvider {
  return {
    name: "notify",
    provide: ({ sessionId, emit }) => [
      {
        name: "roundhouse-notify",
        tools: [
          defineTool({
            name: "notify",
            description: "Alert the user, in the web app and on their phone. Not for ordinary replies.",
            input: z.object({ text: messageTextSchema }),
            needsPermission: false,
            async run({ text }) {
              const users = await notifications.add({ sessionId, text });
              emit(notice("notification", text, { level: "info" }));
              return textResult(
                users > 0 ? "It is in the web app, and queued for their chat." : "It is in the web app.",
              );
            },
          }),
        ],
      },
    ],
  };
}
