import { z } from "zod";
import { CallGate } from "../call-gate.ts";
import { fileAccess } from "../files/access.ts";
import type { PresentedFiles } from "../files/presented.ts";
import type { McpProvider } from "../provider.ts";
import type { ToolServices } from "../services.ts";
import { builtInName, builtInProvider, builtInTool } from "./define.ts";

const toolName = builtInName("present", "present");
const input = z.object({ path: z.string().min(1), caption: z.string().max(500).optional() });

export function presentProvider(services: Pick<ToolServices, "home" | "env">, presented: PresentedFiles): McpProvider {
  return builtInProvider("present", (context) => [
    builtInTool({
      name: "present",
      description: "Show the user a file in the chat: an image, audio, video, or any other file to download.",
      input,
      async run(given, call) {
        const gate = new CallGate(context, call, { toolName, input: given });
        const path = await fileAccess(services, context, gate, "present").forReading(given.path);
        await presented.present(context, { toolUseId: call.toolUseId, path, caption: given.caption });
        return `The user was shown ${path}.`;
      },
    }),
  ]);
}
