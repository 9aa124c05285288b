import type { ConfigInput, ProviderConfig } from "../../contracts/config.ts";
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

export interface DemoModel {
  /** It has one model, `scripted`. */
  provider: ProviderConfig;
  close(): Promise<void>;
}

/** Starts a scripted model that knows how to fix the demo's project. */
export async function startDemoModel({ paceMs = 0 } = {}): Promise<DemoModel> {
  const server = await startScriptedProvider({
    script: (request) => ({ ...demoReply(request), paceMs }),
    record: false,
  });
  const models = { scripted: { contextWindow: 200_000, maxOutput: 8192, price: { input: 0, output: 0 } } };
  return { provider: { format: "openai-chat", baseUrl: server.baseUrl("openai-chat"), models }, close: server.close };
}

/** Writes a project with a failing test into `project`, and starts its model. */
export async function startDemo(project: string, { paceMs = 0 } = {}): Promise<Demo> {
  await writeDemoProject(project);
  const { provider, close } = await startDemoModel({ paceMs });
  const config = { providers: { demo: provider }, agentDefaults: { model: "demo/scripted" } };
  return { config, prompt: DEMO_PROMPT, close };
}
