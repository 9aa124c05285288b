import { query } from "@anthropic-ai/claude-agent-sdk";
import type { World } from "./host.ts";

/** Has the real SDK hold a conversation by itself, as the user's own Claude Code would. Returns its id. */
export async function chatInClaudeCode(
  world: World,
  prompts: string[],
  options: { resume?: string; resumeSessionAt?: string } = {},
) {
  const env = {
    ...world.env,
    ANTHROPIC_BASE_URL: world.provider.baseUrl("anthropic"),
    ANTHROPIC_API_KEY: "made-up-provider-key",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  };
  for (const prompt of prompts) {
    const messages = query({ prompt, options: { ...options, cwd: world.project, permissionMode: "acceptEdits", env } });
    let failed = false;
    try {
      for await (const message of messages) {
        if (message.type !== "result") continue;
        options = { resume: message.session_id };
        failed = message.is_error;
      }
    } catch (error) {
      // The SDK throws after it has reported a failed turn.
      if (!failed) throw error;
    }
  }
  return options.resume as string;
}
