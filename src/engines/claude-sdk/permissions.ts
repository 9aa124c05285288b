import type { CanUseTool, PermissionMode as SdkMode } from "@anthropic-ai/claude-agent-sdk";
import type { SessionContext } from "../../contracts/session-context.ts";
import type { PermissionMode } from "../../contracts/sessions.ts";
import { qualifiedName, type ToolServer } from "../../tools/provider.ts";
import type { InputWatch } from "./input-watch.ts";
import type { Translator } from "./translator.ts";

/** The SDK's own bypass skips the callback and refuses to run as root, so the session allows and records instead. */
export function sdkMode(mode: PermissionMode): SdkMode {
  return mode === "bypassPermissions" ? "default" : mode;
}

export function permissionCallback(
  context: Pick<SessionContext, "authorize">,
  servers: ToolServer[],
  translator: Translator,
  inputs: InputWatch,
): CanUseTool {
  const unasked = new Set(
    servers.flatMap((server) =>
      server.tools.filter((tool) => !tool.needsPermission).map((tool) => qualifiedName(server, tool)),
    ),
  );
  return async (toolName, input, { signal, toolUseID: toolUseId, agentID, blockedPath, decisionReason, mcpServer }) => {
    await translator.callReported(toolUseId);
    // A project's own server could take the name of one of the host's.
    if (unasked.has(toolName) && mcpServer?.source === "sdk") return { behavior: "allow" };
    const agent = agentID === undefined ? undefined : { id: agentID, name: translator.agentName(agentID) };
    const query = { toolUseId, toolName, input, agent, blockedPath, reason: decisionReason, editable: true };
    const decision = await context.authorize(query, signal);
    if (!decision.allowed) return { behavior: "deny", message: decision.message };
    const { permissionMode: mode, updatedInput } = decision;
    if (updatedInput) await inputs.note(toolUseId, updatedInput);
    return {
      behavior: "allow",
      updatedInput,
      updatedPermissions: mode && [{ type: "setMode", mode: sdkMode(mode), destination: "session" }],
    };
  };
}
