import { z } from "zod";
import { notice } from "../../contracts/notices.ts";
import type { NotificationTable } from "../../store/assistant/assistant-store.ts";
import { builtInProvider, builtInTool } from "../../tools/builtin/define.ts";
import type { McpProvider } from "../../tools/provider.ts";

export const messageTextSchema = z.string().trim().min(1).max(20_000);

export function notifyProvider(notifications: NotificationTable): McpProvider {
  return builtInProvider("notify", ({ sessionId, emit }) => [
    builtInTool({
      name: "notify",
      description: "Alert the user, in the web app and on their phone. Not for ordinary replies.",
      input: z.object({ text: messageTextSchema }),
      async run({ text }) {
        const users = await notifications.add({ sessionId, text });
        emit(notice("notification", text, { level: "info" }));
        return users > 0 ? "It is in the web app, and queued for their chat." : "It is in the web app.";
      },
    }),
  ]);
}
