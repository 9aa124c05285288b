// The SDK alone, straight to the provider, with the prompt, tools and model settings that a host gives it.
import { PassThrough } from "node:stream";
import { query } from "@anthropic-ai/claude-agent-sdk";
import { AGENT_SETTINGS, AGENT_VARIABLES, promptAndTools, withServers } from "../../dist/engines/claude-sdk/options.js";
import { now, offer } from "./remote.mjs";

const live = new Map();
let setup;

function start(cwd, resume) {
  const input = new PassThrough({ objectMode: true });
  const { servers } = setup;
  const options = {
    ...withServers({ options: promptAndTools({ webSearch: false }, servers, {}, []), servers }),
    cwd,
    resume,
    env: { ...process.env, ...AGENT_VARIABLES, ...setup.env },
    settings: AGENT_SETTINGS,
    // What a host's bypassPermissions is to the SDK.
    permissionMode: "default",
    canUseTool: async () => ({ behavior: "allow" }),
  };
  return { input, messages: query({ prompt: input, options }) };
}

async function runTurn(agent, text, startedAt) {
  agent.input.write({ type: "user", parent_tool_use_id: null, message: { role: "user", content: text } });
  for (;;) {
    const { value: message } = await agent.messages.next();
    if (message.type !== "result") continue;
    if (message.is_error) throw new Error(`The turn failed: ${message.result}`);
    live.set(message.session_id, agent);
    return { sessionId: message.session_id, startedAt, endedAt: now(), reply: message.result };
  }
}

offer({
  open(given) {
    setup = given;
  },
  firstTurn({ cwd, text }) {
    const startedAt = now();
    return runTurn(start(cwd), text, startedAt);
  },
  /** By `resume`, once the session has been ended. */
  nextTurn({ cwd, sessionId, text }) {
    const startedAt = now();
    return runTurn(live.get(sessionId) ?? start(cwd, sessionId), text, startedAt);
  },
  async end({ sessionId }) {
    const { input, messages } = live.get(sessionId);
    live.delete(sessionId);
    input.end();
    await new Promise((resolve, reject) => PassThrough.from(messages).on("error", reject).on("end", resolve).resume());
  },
});
