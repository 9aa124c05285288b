import type { HookCallback, HookInput, Options } from "@anthropic-ai/claude-agent-sdk";
import type { SessionContext } from "../../contracts/session-context.ts";
import { READING_KINDS, toolsOfKind } from "../../contracts/tool-calls.ts";
import type { Route } from "../../gateway/route.ts";
import { projectGone } from "../../tools/files/paths.ts";
import { mayGlobUpwards } from "./confinement.ts";
import { editRepair } from "./edit-repair.ts";
import type { Translator } from "./translator.ts";

/** Every tool but those that only look. */
export const TOOLS_WITH_EFFECTS = `^(?!(${toolsOfKind(...READING_KINDS, "todos").join("|")}|ToolSearch)$).*`;
/** The host may be paused for any time, and a hook that times out lets the call through. */
const PATIENCE_SECONDS = 2_000_000;
const ASK_ABOUT_GLOB = {
  hookSpecificOutput: {
    hookEventName: "PreToolUse",
    permissionDecision: "ask",
    permissionDecisionReason: "A pattern that starts with a dot can match the folder above.",
  },
} as const;

/** The model may have been changed since the tools were chosen. */
function missingSearch(input: HookInput, route: Route | undefined): string | undefined {
  const isSearch = "tool_name" in input && input.tool_name === "WebSearch";
  return isSearch && route?.routing.model.webSearch === false ? "This model has no web search." : undefined;
}

/** The app's hooks, after one that lets no call act before the log has it: an owner that was replaced does nothing. */
export function withHostHooks(
  app: Options["hooks"],
  context: SessionContext,
  translator: Translator,
  route: Route | undefined,
): Options["hooks"] {
  const fence: HookCallback = async (input, toolUseId) => {
    if (toolUseId) await translator.callReported(toolUseId);
    await context.recorded();
    const refusal = projectGone(context.cwd) || missingSearch(input, route);
    if (refusal) {
      return {
        hookSpecificOutput: {
          hookEventName: "PreToolUse",
          permissionDecision: "deny",
          permissionDecisionReason: refusal,
        },
      };
    }
    return mayGlobUpwards(input) ? ASK_ABOUT_GLOB : {};
  };
  const own = { matcher: TOOLS_WITH_EFFECTS, hooks: [fence], timeout: PATIENCE_SECONDS, onFailure: "block" as const };
  return {
    ...app,
    PreToolUse: [own, ...(app?.PreToolUse ?? [])],
    PostToolBatch: [{ hooks: [editRepair(route)] }, ...(app?.PostToolBatch ?? [])],
  };
}
