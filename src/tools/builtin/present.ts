import { z } from "zod";
import { CallGate } from "../call-gate.ts";
import { fileAccess } from "../files/access.ts";
import type { PresentedFiles } from "../files/presented.ts";
import { defineTool, type McpProvider, qualifiedName, textResult } from "../provider.ts";
import type { ToolServices } from "../services.ts";

const SERVER = "roundhouse-present";
const toolName = qualifiedName({ name: SERVER }, { name: "present" });
const input = z.object({ path: z.string().min(1), caption: z.string().max(500).optional() });

export function presentProvider(services: ToolServices, presented: PresentedFiles): McpProvider {
  return {
    name: "present",
    provide: (context) => [
      {
        name: SERVER,
        tools: [
          defineTool({
            name: "present",
            description: "Show the user a file in the chat: an image, audio, video, or any other file to download.",
            input,
            needsPermission: false,
            async run(given, call) {
              const gate = new CallGate(context, call, { toolName, input: given });
              const path = await fileAccess(services, context, gate, "present").forReading(given.path);
              await presented.present(context, { toolUseId: call.toolUseId, path, caption: given.caption });
              return textResult(`The user was shown ${path}.`);
            },
          }),
        ],
      },
    ],
  };
}
