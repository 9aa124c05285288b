// Requests as an agent sends them, and what the mock must say once it has received one whole.
import { randomUUID } from "node:crypto";
import { crc32 } from "node:zlib";

const MARKER = { cache_control: { type: "ephemeral" } };
const WORDS =
  "the of a file returns when with path result value is to each line read before error list name only".split(" ");
export const TOOL_NAME = "Tool0";
/** Begins every text that a gateway must deliver unchanged. */
const TRACED = "// ";

function randomFrom(seed) {
  let state = seed;
  return (below) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * below);
  };
}

const phrase = (random, words) => Array.from({ length: words }, () => WORDS[random(WORDS.length)]).join(" ");

function prose(random, length) {
  let text = "";
  while (text.length < length) text += phrase(random, 12) + [". ", ".\n- ", " — ", ' "quoted". '][random(4)];
  return text;
}

/** Numbered source lines, with quotes, tabs and here and there a character beyond Latin-1. */
function listing(random, length) {
  let text = "";
  for (let line = 1; text.length < length; line++) {
    const argument = random(3) === 0 ? `"${phrase(random, 2)}"` : phrase(random, 1);
    const comment = random(40) === 0 ? " // naïve → 世界" : "";
    text += `${line}\t  const ${phrase(random, 1)}${line} = await ${phrase(random, 1)}(${argument});${comment}\n`;
  }
  return text;
}

/** 25 tools and a system prompt: about 70 KB. */
function preamble(seed) {
  const random = randomFrom(seed);
  const property = (_, index) => [`field${index}`, { type: "string", description: prose(random, 60) }];
  const tools = Array.from({ length: 25 }, (_, index) => ({
    name: `Tool${index}`,
    description: TRACED + prose(random, 1500),
    input_schema: {
      $schema: "https://json-schema.org/draft/2020-12/schema",
      type: "object",
      properties: Object.fromEntries(Array.from({ length: 4 }, property)),
      required: ["field0"],
      additionalProperties: false,
    },
  }));
  const system = [{ type: "text", text: prose(random, 14_000), ...MARKER }];
  return { json: `"system":${JSON.stringify(system)},"tools":${JSON.stringify(tools)}`, trace: traceOf(tools) };
}

/** The sum of the checksums of all traced texts in a value, whatever format holds them. */
export function traceOf(value) {
  if (typeof value === "string") return value.startsWith(TRACED) ? crc32(value) : 0;
  let trace = 0;
  if (typeof value === "object") for (const name in value) trace += traceOf(value[name]);
  return trace;
}

export const deltaText = (index) => (index % 25 === 0 ? " “é”\n" : ` ${WORDS[index % WORDS.length]}`);

/** The reply that a request asks the mock for. */
export function readScript(text) {
  const [, deltas, paceMs] = /Reply with (\d+) deltas, (\d+) ms apart/.exec(text);
  return { deltas: Number(deltas), paceMs: Number(paceMs) };
}

const USUAL_PREAMBLE = preamble(0);
let conversations = 0;

/** A tool loop. Each step adds a call and its result, and moves the cache marker to the end. */
export class Conversation {
  #sessionId = randomUUID();
  #random = randomFrom(++conversations);
  #preamble;
  #reply;
  #history;
  #trace;
  #steps = 0;

  /** With `unseen`, not even its tools and system prompt are those of another conversation. */
  constructor({ bytes, deltas, paceMs = 0, unseen = false }) {
    this.#preamble = unseen ? preamble(conversations) : USUAL_PREAMBLE;
    this.#trace = this.#preamble.trace;
    this.#reply = Array.from({ length: deltas }, (_, index) => deltaText(index)).join("");
    const task = `Reply with ${deltas} deltas, ${paceMs} ms apart. ${prose(this.#random, 300)}`;
    this.#history = JSON.stringify({ role: "user", content: [{ type: "text", text: task }] });
    while (this.#history.length + this.#preamble.json.length < bytes) this.#step();
  }

  /** The next request: `rest` is its JSON after the model's name. */
  next() {
    const messages = this.#step();
    const rest = Buffer.from(`"messages":[${messages}],${this.#preamble.json},"max_tokens":32000,"stream":true}`);
    return { sessionId: this.#sessionId, rest, text: this.#reply, trace: this.#trace };
  }

  #step() {
    const random = this.#random;
    const id = `toolu_${String(++this.#steps).padStart(24, "0")}`;
    const path = `src/${phrase(random, 1)}${random(1e6)}.ts`;
    const call = { type: "tool_use", id, name: TOOL_NAME, input: { field0: path } };
    const content = `${TRACED}${path}\n${listing(random, 200 + random(6000))}`;
    const result = { type: "tool_result", tool_use_id: id, content };
    const said = JSON.stringify({ role: "assistant", content: [{ type: "text", text: prose(random, 150) }, call] });
    const answered = (block) => `${this.#history},${said},${JSON.stringify({ role: "user", content: [block] })}`;
    const marked = answered({ ...result, ...MARKER });
    this.#history = answered(result);
    this.#trace += traceOf(content);
    return marked;
  }
}

export const times = (count, make) => Array.from({ length: count }, make);
