import type { BodyOf } from "../../contracts/events.ts";
import type { TokenUsage } from "../../contracts/models.ts";
import { notice } from "../../contracts/notices.ts";
import type { ResolvedModel } from "../../providers/resolved.ts";
import type { MessagesRequest, RequestBlock } from "../formats/messages.ts";
import { estimateInputTokens, roughInputTokens } from "../formats/token-estimate.ts";

/** Tokenizers and chat templates differ, but not by this much. */
const LEAST_SHARE = 0.5;
/** A shorter prompt fits any window. */
const LEAST_CUT_TOKENS = 1024;

/** A warning if the provider counted far fewer tokens than it was sent. `estimate` is the rough one of the request. */
export function findTruncation(
  request: MessagesRequest,
  { reference, provider, quirks }: ResolvedModel,
  { input, cacheRead, cacheWrite }: TokenUsage,
  estimate: number,
): BodyOf<"notice"> | undefined {
  const counted = input + cacheRead + cacheWrite;
  const isShort = (tokens: number): boolean => tokens > LEAST_CUT_TOKENS && counted < tokens * LEAST_SHARE;
  // Anthropic refuses what does not fit, and clears old results only when the client asks it to.
  if (!isShort(estimate) || (provider.format === "anthropic" && quirks.anthropicBetas)) return undefined;
  const text = surelyCounted(request);
  const sent = roughInputTokens(text);
  // Runs of white space are long, and cost next to nothing.
  if (!isShort(sent) || !isShort(estimateInputTokens(text))) return undefined;
  const message = `${reference} was sent about ${sent} tokens but counted ${counted}, so the server's context window has probably cut the prompt, and with it the instructions or the task.`;
  return notice("prompt_truncated", message, {
    remedy:
      'Raise the context length on the server, or set the model\'s "contextWindow" in the config to the true one.',
    params: { model: reference, sentTokens: sent, countedTokens: counted },
  });
}

/** Without what a provider may leave out, or count in a way of its own: media, old thinking and deferred tools. */
function surelyCounted(request: MessagesRequest): MessagesRequest {
  return {
    ...request,
    output_config: undefined,
    tools: request.tools?.filter((tool) => !tool.defer_loading),
    messages: request.messages.map(({ role, content }) => ({ role, content: textOf(content) })),
  };
}

function textOf(content: unknown): string | RequestBlock[] {
  if (!Array.isArray(content)) return typeof content === "string" ? content : [];
  return content.flatMap((block: RequestBlock) => {
    if (block.type === "tool_result") return { ...block, content: textOf(block.content) };
    return block.type === "text" || block.type === "tool_use" ? block : [];
  });
}
