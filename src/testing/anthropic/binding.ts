import { createHash } from "node:crypto";
import { refuse } from "../refusal.ts";
import type { Call } from "../wire.ts";
import { type Block, blocksOf, type Request } from "./shape.ts";

/** What follows the signature of a new thinking block: a digest of all before it, on a model that binds its thinking. */
export function bindingOf({ body, dialect }: Call): string {
  return dialect.boundThinking ? `.${prefixDigests(body as Request).at(-1)}` : "";
}

/** The thinking blocks whose prefix has changed. They are refused, unless the request asks to have them dropped. */
export function staleBlocks(request: Request, { dialect }: Call): Block[] {
  if (!dialect.boundThinking) return [];
  const digests = prefixDigests(request);
  return request.messages.flatMap(({ content }, index) =>
    blocksOf(content).filter((block, place) => {
      const binding = block.type === "thinking" && block.signature.split(".")[1];
      if (!binding || binding === digests[index]) return false;
      if (request.thinking?.block_binding?.prefix_mismatch_behavior === "drop_block") return true;
      return refuse(
        `messages.${index}.content.${place}: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation.`,
      );
    }),
  );
}

/** One for the place before each message, and one for the end. Cache markers, thinking and deferred tools do not count. */
function prefixDigests({ system, tools = [], messages }: Request): string[] {
  const hash = createHash("sha256");
  const add = (part: object): string => {
    hash.update(JSON.stringify(part, (name, value) => (name === "cache_control" ? undefined : value)));
    return hash.copy().digest("hex").slice(0, 32);
  };
  const prompt = blocksOf(system).filter((block) => !String(block.text).startsWith("x-anthropic-billing-header:"));
  return [
    add([prompt, tools.filter((tool) => !tool.defer_loading)]),
    ...messages.map(({ role, content, output_config }) =>
      add([role, blocksOf(content).filter(({ type }) => type !== "thinking"), output_config]),
    ),
  ];
}
