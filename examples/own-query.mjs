// The gateway and the session store under your own query(). The agent gets a route token, never the key.
import { query } from "@anthropic-ai/claude-agent-sdk";
import { buildProviderEnv, createGateway, createSessionStore } from "roundhouse-agent";
import { scratchFolders, scriptedModel } from "./scratch.mjs";

const { cwd, home, env } = scratchFolders();
const model = await scriptedModel([{ error: "server" }, { text: "Hello from an OpenAI-format provider." }]);

const gateway = await createGateway({ home, env, config: model.config });
const sessionStore = await createSessionStore({ home, env });
const route = await buildProviderEnv(gateway, {
  model: "example/scripted",
  onEvent: (event) => event.type === "retry" && console.log(`Retrying: ${event.error}`),
});

const options = {
  cwd,
  // With a HOME other than this process's, the SDK mirrors a transcript only if it is told where it lies.
  env: { ...env, ...route.env, CLAUDE_CONFIG_DIR: `${env.HOME}/.claude` },
  settings: route.settings,
  permissionMode: "default",
  sessionStore,
  sessionStoreFlush: "eager",
};
for await (const message of query({ prompt: "Say hello", options })) {
  if (message.type === "result") console.log(message.result);
}

route.onSessionEnd();
await Promise.all([gateway.close(), sessionStore.close(), model.close()]);
