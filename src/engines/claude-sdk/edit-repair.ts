import { realpath } from "node:fs/promises";
import { resolve } from "node:path";
import type { HookCallback, PostToolBatchToolCall } from "@anthropic-ai/claude-agent-sdk";
import type { ToolCall } from "../../contracts/dialogs.ts";
import { describeCall, READING_KINDS, WRITING_KINDS } from "../../contracts/tool-calls.ts";
import { uniqueId } from "../../gateway/formats/origin.ts";
import type { Route } from "../../gateway/route.ts";
import { type Edit, type EditFit, fitEdit, whitespaceRepair } from "../edits/fit-edit.ts";
import { decodeText, readPlainFile } from "../text-file.ts";

type EditInput = Edit & { file_path: string };

const NOT_FOUND = "<tool_use_error>String to replace not found in file";

function isUnmatchedEdit({ tool_name, tool_response }: PostToolBatchToolCall): boolean {
  return tool_name === "Edit" && typeof tool_response === "string" && tool_response.startsWith(NOT_FOUND);
}

function leavesAlone(call: PostToolBatchToolCall, path: string, cwd: string): boolean {
  const { kind, paths } = describeCall({ toolName: call.tool_name, input: call.tool_input as ToolCall["input"] });
  if (!WRITING_KINDS.includes(kind)) return READING_KINDS.includes(kind) || kind === "todos";
  return isUnmatchedEdit(call) || paths.every((each) => resolve(cwd, each) !== resolve(cwd, path));
}

async function fitToFile(input: EditInput, cwd: string): Promise<EditFit | undefined> {
  const bytes = await realpath(resolve(cwd, input.file_path))
    .then(readPlainFile)
    .catch(() => undefined);
  const file = bytes && decodeText(bytes);
  return file && fitEdit(file.text, input);
}

/**
 * Mends edits that missed only by white space. The SDK refuses one before any hook can change it, so the route answers
 * the next request with the corrected call, which then passes the same rules, hooks and dialog as any other.
 */
export function editRepair(route: Route | undefined): HookCallback {
  return async (batch) => {
    if (batch.hook_event_name !== "PostToolBatch") return {};
    const notes: string[] = [];
    const corrected: ToolCall[] = [];
    for (const [at, call] of batch.tool_calls.entries()) {
      const input = call.tool_input as EditInput;
      const fit = isUnmatchedEdit(call) && (await fitToFile(input, batch.cwd));
      if (!fit) continue;
      // A route replays to the main agent only, and a later call may have changed what the edit was meant for.
      const isUndisturbed = batch.tool_calls
        .slice(at + 1)
        .every((later) => leavesAlone(later, input.file_path, batch.cwd));
      const edit = route && !batch.agent_id && isUndisturbed && fit.edit;
      if (edit) corrected.push({ toolUseId: uniqueId("toolu"), toolName: "Edit", input: { ...input, ...edit } });
      notes.push(
        `Edit of ${input.file_path}: ${edit ? "only white space differed, so it is sent again." : fit.advice}`,
      );
      route?.noteRepair(whitespaceRepair(input, edit ? "repaired" : "told"));
    }
    if (corrected.length > 0) route?.replay(corrected);
    const additionalContext = notes.join("\n\n");
    return additionalContext ? { hookSpecificOutput: { hookEventName: "PostToolBatch", additionalContext } } : {};
  };
}
