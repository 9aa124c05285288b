import { randomUUID } from "node:crypto";
import type { CanUseTool, PermissionResult } from "@anthropic-ai/claude-agent-sdk";
import type { ApprovalDialog, DialogResolution, PermissionQuery } from "../../contracts/dialogs.ts";
import { RoundhouseError } from "../../contracts/errors.ts";
import { readApproval } from "./answers.ts";
import { handlerFailed } from "./responders.ts";

/** The answer of an app's `canUseTool`, on either engine. Undefined where it returns null, and so has none. */
export async function askCanUseTool(
  canUseTool: CanUseTool,
  kind: ApprovalDialog["kind"],
  query: PermissionQuery,
  signal: AbortSignal = new AbortController().signal,
): Promise<DialogResolution | undefined> {
  const { toolName, input, toolUseId: toolUseID, agent, blockedPath, reason: decisionReason } = query;
  const about = { signal, toolUseID, requestId: randomUUID(), agentID: agent?.id, blockedPath, decisionReason };
  try {
    // A copy, so that an input which is changed in place and returned is seen to differ.
    const result = await canUseTool(toolName, structuredClone(input), about);
    return result === null ? undefined : readApproval({ ...query, kind }, toAnswer(result, kind)).resolution;
  } catch (error) {
    return handlerFailed(error).resolution;
  }
}

function toAnswer(
  { toolUseID: _id, decisionClassification: _class, ...result }: PermissionResult,
  kind: string,
): object {
  if (result.behavior !== "allow") return result;
  const { updatedPermissions: [update, ...more] = [], ...answer } = result;
  if (!update) return answer;
  if (kind === "plan" && update.type === "setMode" && more.length === 0)
    return { ...answer, permissionMode: update.mode };
  throw new RoundhouseError("unsupported", "updatedPermissions can only set the mode that follows a plan");
}
