import type { IncomingHttpHeaders } from "node:http";
import { crc32 } from "node:zlib";
import { LRUCache } from "lru-cache";
import type { CachedPrefix } from "../contracts/ledger.ts";
import type { RequestClass } from "../contracts/models.ts";
import { checksum } from "./checksum.ts";
import type { MessagesRequest, RequestMessage } from "./formats/messages.ts";
import type { ReadRequest } from "./reuse/last-requests.ts";
import { onceEach } from "./reuse/once-each.ts";

/** A request's parts, in the order in which providers cache them. Checksums, so that no history is held. */
interface Outline {
  model: string;
  /** Its label. Providers keep each account's cache apart. */
  key: string | null;
  tools: number;
  system: number;
  messages: number[];
}

type Target = Pick<Outline, "model" | "key">;

const MAX_THREADS = 1000;

type ComparedCall = ReadRequest & { requestClass: RequestClass; headers: IncomingHttpHeaders };

/** Tells whether each request extends the last answered one of its thread: a session's main agent, or one subagent. */
export class PrefixWatch {
  readonly #threads = new LRUCache<string, Outline>({ max: MAX_THREADS });

  /** Null where there is nothing to compare with. */
  compare(call: ComparedCall, conversationKey: string, target: Target, answered: boolean): CachedPrefix | null {
    const { request, requestClass, headers } = call;
    // Titles, summaries and the one-token probe of a model each stand alone.
    if (requestClass === "auxiliary" || request.max_tokens === 1) return null;
    const thread = `${conversationKey} ${headers["x-claude-code-agent-id"] ?? ""}`;
    const before = this.#threads.get(thread);
    const now = outline(request, target);
    if (answered) this.#threads.set(thread, now);
    return before ? firstChange(before, now) : null;
  }
}

function firstChange(before: Outline, now: Outline): CachedPrefix {
  const part = (["model", "key", "tools", "system"] as const).find((name) => before[name] !== now[name]);
  if (part) return { broke: true, at: part };
  const index = now.messages.findIndex((sum, at) => at < before.messages.length && sum !== before.messages[at]);
  return index < 0 ? { broke: false } : { broke: true, at: "message", message: index + 1 };
}

function outline({ tools = [], system = [], messages }: MessagesRequest, target: Target): Outline {
  return {
    ...target,
    tools: crc32(tools.map(sumOfPart).join()),
    system: crc32(asBlocks(system).map(sumOfPart).join()),
    messages: messages.map(sumOfMessage),
  };
}

const sumOfPart = onceEach<object>(checksum);
const sumOfMessage = onceEach(({ role, content }: RequestMessage) => checksum([role, asBlocks(content)]));

/** A client turns a string into a block to put a cache marker on it, and back again once the marker moves on. */
function asBlocks(content: string | object[]): object[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : content;
}
