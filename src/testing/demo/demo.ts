import type { ConfigInput } from "../../contracts/config.ts";
import { startScriptedProvider } from "../provider.ts";
import { writeDemoProject } from "./project.ts";
import { DEMO_PROMPT, demoReply } from "./script.ts";

export interface Demo {
  /** A host's whole config, with the scripted model as its default. */
  config: ConfigInput;
  /** The message that sets the agent to work. */
  prompt: string;
  close(): Promise<void>;
}

/** Writes a project with a failing test into `project`, and starts a scripted model that knows how to fix it. */
export async function startDemo(project: string, { paceMs = 0 } = {}): Promise<Demo> {
  await writeDemoProject(project);
  const provider = await startScriptedProvider({
    script: (request) => ({ ...demoReply(request, project), paceMs }),
    record: false,
  });
  const models = { scripted: { contextWindow: 200_000, maxOutput: 8192, price: { input: 0, output: 0 } } };
  return {
    config: {
      providers: { demo: { format: "openai-chat", baseUrl: provider.baseUrl("openai-chat"), models } },
      agentDefaults: { model: "demo/scripted" },
    },
    prompt: DEMO_PROMPT,
    close: () => provider.close(),
  };
}
