import { noRepeats, onlyFields, refuse } from "../refusal.ts";
import type { Call } from "../wire.ts";
import { type Block, blocksOf, type Message, type Request } from "./shape.ts";

/** Blocks of server tools are not listed: this provider never issues them, and takes them as they come. */
const BLOCK_FIELDS: Partial<Record<Block["type"], string[]>> = {
  text: ["type", "text", "citations", "cache_control"],
  image: ["type", "source", "cache_control", "transformations"],
  document: ["type", "source", "title", "context", "citations", "cache_control"],
  thinking: ["type", "thinking", "signature"],
  tool_use: ["type", "id", "name", "input", "caller", "cache_control"],
  tool_result: ["type", "tool_use_id", "content", "is_error", "status", "cache_control"],
  tool_reference: ["type", "tool_name", "cache_control"],
};
const ONLY_IN_ROLE: Partial<Record<Block["type"], Message["role"]>> = {
  image: "user",
  document: "user",
  tool_result: "user",
  thinking: "assistant",
  tool_use: "assistant",
  tool_addition: "system",
  tool_removal: "system",
};
const IMAGE_TYPES = ["image/jpeg", "image/png", "image/gif", "image/webp"];

export function checkMessages(request: Request, call: Call): void {
  const { messages } = request;
  for (const [index, message] of messages.entries()) {
    const path = `messages.${index}`;
    const prefill = message.role === "assistant" && index === messages.length - 1;
    if (message.role === "system") checkSystemMessage(messages, index, call);
    else onlyFields(message, ["role", "content"], path);
    if (message.content.length === 0) {
      if (prefill || message.output_config) continue;
      refuse(`${path}: all messages must have non-empty content except for the optional final assistant message`);
    }
    for (const [place, block] of blocksOf(message.content).entries()) {
      const role = ONLY_IN_ROLE[block.type] ?? message.role;
      if (role !== message.role) refuse(`${path}: \`${block.type}\` blocks can only be in \`${role}\` messages`);
      checkBlock(block, `${path}.content.${place}`, request, call);
    }
  }
  checkPairs(messages);
}

function checkSystemMessage(messages: Message[], index: number, { dialect }: Call): void {
  if (index === 0 || !dialect.laterSystemMessages) {
    refuse(`messages.${index}: Unexpected role "system". The Messages API accepts a top-level \`system\` parameter.`);
  }
  // One that only changes the effort may stand anywhere.
  if (messages[index]?.content.length === 0) return;
  if (messages[index - 1]?.role === "assistant" || messages[index + 1]?.role === "user") {
    refuse(`messages.${index}: role 'system' must follow a 'user' message, and be last or precede an 'assistant' one`);
  }
}

function checkBlock(block: Block, path: string, request: Request, call: Call): void {
  const fields = BLOCK_FIELDS[block.type];
  if (fields) onlyFields(block, fields, `${path}.${block.type}`);
  if (block.type === "text" && block.text.trim() === "") refuse(`${path}: text content blocks must be non-empty`);
  if (
    block.type === "image" &&
    block.source.type === "base64" &&
    !IMAGE_TYPES.includes(block.source.media_type ?? "")
  ) {
    refuse(`${path}.image.source.base64.media_type: Input should be one of ${IMAGE_TYPES.join(", ")}`);
  }
  if (block.type === "thinking" && block.signature.split(".")[0] !== call.signer.sign("anthropic", block.thinking)) {
    refuse(`${path}: Invalid \`signature\` in \`thinking\` block`);
  }
  if (block.type === "redacted_thinking") refuse(`${path}: Invalid \`data\` in \`redacted_thinking\` block`);
  if (["tool_reference", "tool_addition", "tool_removal"].includes(block.type) && !call.dialect.betas) {
    refuse(`${path}: Input tag '${block.type}' does not match any of the expected tags`);
  }
  if (block.type === "tool_reference" && !request.tools?.some(({ name }) => name === block.tool_name)) {
    refuse(`Tool reference '${block.tool_name}' not found in available tools`);
  }
  if (block.type !== "tool_result") return;
  if (block.is_error && !block.content?.length) refuse(`${path}: content cannot be empty if \`is_error\` is true`);
  for (const [place, part] of (Array.isArray(block.content) ? block.content : []).entries()) {
    if (part.type === "image" && !call.dialect.mediaInToolResults)
      refuse(`${path}: a tool result cannot hold an image`);
    checkBlock(part, `${path}.tool_result.content.${place}`, request, call);
  }
}

/** Neighbouring messages of one role count as one. Results come first in the turn after their calls. */
function checkPairs(messages: Message[]): void {
  const ids: string[] = [];
  const unanswered = new Set<string>();
  let awaited = false;
  const expectAllAnswered = (): void => {
    if (unanswered.size === 0) return;
    refuse(
      `\`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${[...unanswered].join(", ")}`,
    );
  };
  for (const { role, content } of messages) {
    if (role === "assistant" && awaited) expectAllAnswered();
    awaited = role !== "assistant";
    for (const block of blocksOf(content)) {
      if (block.type === "tool_use") {
        ids.push(block.id);
        unanswered.add(block.id);
      } else if (block.type === "tool_result") {
        if (unanswered.delete(block.tool_use_id)) continue;
        refuse(`unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${block.tool_use_id}`);
      } else if (awaited) expectAllAnswered();
    }
  }
  expectAllAnswered();
  noRepeats(ids, "`tool_use` ids");
}
