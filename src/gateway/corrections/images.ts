import { crc32 } from "node:zlib";
import { isJsonObject, type JsonObject } from "../../contracts/json.ts";
import type { Drop } from "../formats/format.ts";
import type { MessagesRequest, RequestBlock } from "../formats/messages.ts";
import { onceEach } from "../reuse/once-each.ts";
import type { Limits } from "./model-memory.ts";

const TOO_MANY = "the provider takes only so many images, and this one is among the oldest";
const REFUSED = "the provider refused it as damaged, or for its type or size";
/** A refused request is not charged, but each is a whole upload. */
const MAX_EXACT_GUESSES = 16;

const checksumOf = onceEach((source: JsonObject) => crc32(`${source.data ?? source.url ?? source.file_id}`));

/** The same wherever the image stands, so that it is known again after a compaction. */
function keyOf(image: RequestBlock): string {
  const source = image.source as JsonObject;
  return `${source.media_type} ${checksumOf(source)}`;
}

/** Copies only the blocks that hold an image which `change` replaces. */
function mapImages<Content>(content: Content, change: (image: RequestBlock) => RequestBlock): Content {
  if (!Array.isArray(content)) return content;
  let mapped: RequestBlock[] = content;
  content.forEach((block: RequestBlock, index) => {
    const changed = mapBlock(block, change);
    if (changed === block) return;
    if (mapped === content) mapped = [...content];
    mapped[index] = changed;
  });
  return mapped as Content;
}

function mapBlock(block: RequestBlock, change: (image: RequestBlock) => RequestBlock): RequestBlock {
  if (block.type === "image") return change(block);
  if (block.type === "tool_result") {
    const content = mapImages(block.content, change);
    return content === block.content ? block : { ...block, content };
  }
  const { source } = block;
  if (block.type !== "document" || !isJsonObject(source) || source.type !== "content") return block;
  const content = mapImages(source.content, change);
  return content === source.content ? block : { ...block, source: { ...source, content } };
}

function keysIn(content: unknown, keys: string[] = []): string[] {
  mapImages(content, (image) => {
    keys.push(keyOf(image));
    return image;
  });
  return keys;
}

/** A key for each image of the request, the oldest first. */
export function imagesIn({ messages }: MessagesRequest): string[] {
  const keys: string[] = [];
  for (const { content } of messages) keysIn(content, keys);
  return keys;
}

/**
 * How many of the oldest images must go. Each that goes ends the provider's cached prefix, so a quarter of the limit
 * is freed at a time, though never at the cost of the step's own images. It rests on the history alone.
 */
function countSurplus({ messages }: MessagesRequest, maxImages: number): number {
  const keptAfterCut = maxImages - Math.floor(maxImages / 4);
  let surplus = 0;
  let total = 0;
  let fresh = 0;
  for (const { role, content } of messages) {
    const added = keysIn(content).length;
    fresh = role === "assistant" ? 0 : fresh + added;
    total += added;
    if (total - surplus > maxImages) surplus = total - Math.min(maxImages, Math.max(keptAfterCut, fresh));
  }
  return surplus;
}

/** The request with a note in place of each image that the provider would refuse. */
export function fitImages(request: MessagesRequest, { maxImages, refusedImages }: Limits, drop: Drop): MessagesRequest {
  if (maxImages === Infinity && refusedImages.length === 0) return request;
  const refused = new Set(refusedImages);
  let surplus = maxImages === Infinity ? 0 : countSurplus(request, maxImages);
  const fit = (image: RequestBlock): RequestBlock => {
    const isSurplus = surplus-- > 0;
    const why = refused.has(keyOf(image)) ? REFUSED : isSurplus && TOO_MANY;
    if (!why) return image;
    drop(why === REFUSED ? "refused image" : "oldest images", why);
    return { type: "text", text: `[image left out: ${why}]`, cache_control: image.cache_control };
  };
  const messages = request.messages.map((message) => {
    const content = mapImages(message.content, fit);
    return content === message.content ? message : { ...message, content };
  });
  return { ...request, messages };
}

/**
 * A refusal seldom says which image it means, and the first request that passes is the answer. So these are the sets
 * to leave out in turn, the smallest first, beginning with the newest images that the model has not yet accepted.
 */
export function* guessRefusedImages(sent: string[], accepted: ReadonlySet<string>): Generator<string[], undefined> {
  const all = [...new Set(sent)].reverse();
  const unseen = all.filter((key) => !accepted.has(key));
  // An image that passed before can fail later: its link expires, or a stricter limit holds for many images.
  const suspects = unseen.length > 0 ? unseen : all;
  const newest = suspects.slice(0, MAX_EXACT_GUESSES);
  let guesses = 0;
  for (let size = 1; size < suspects.length && guesses < MAX_EXACT_GUESSES; size++) {
    for (const guess of subsets(newest, size)) {
      if (guesses++ === MAX_EXACT_GUESSES) break;
      yield guess;
    }
  }
  if (suspects.length > newest.length) yield suspects.slice(newest.length);
  if (suspects.length > 0) yield suspects;
  if (suspects.length < all.length) yield all;
}

function* subsets(keys: string[], size: number): Generator<string[]> {
  if (size === 0) return yield [];
  for (const [index, key] of keys.entries()) {
    for (const rest of subsets(keys.slice(index + 1), size - 1)) yield [key, ...rest];
  }
}
