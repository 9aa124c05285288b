import type { IncomingMessage, ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { anthropic } from "./anthropic/wire.ts";
import { complete, countInput } from "./completion.ts";
import { type Dialect, dialectOfModel, resolveDialect } from "./dialects.ts";
import { gemini } from "./gemini/wire.ts";
import { lines, parseObject } from "./history.ts";
import { describeModels, MODELS_PATH } from "./models.ts";
import { openaiChat } from "./openai-chat/wire.ts";
import { openaiResponses } from "./openai-responses/wire.ts";
import { Refusal, refuse } from "./refusal.ts";
import type { Script, ScriptedProviderOptions, ScriptedReply, ScriptedRequest } from "./script.ts";
import { Sender } from "./send.ts";
import { Signer } from "./signer.ts";
import type { Call, Wire } from "./wire.ts";

export const WIRES: Record<ScriptedRequest["format"], Wire> = {
  anthropic,
  "openai-chat": openaiChat,
  "openai-responses": openaiResponses,
  gemini,
};

/** The window that a scripted overflow names when the provider has none. */
const USUAL_WINDOW = 128_000;

/** Takes each request from its key to its reply. */
export class Service {
  readonly requests: ScriptedRequest[] = [];
  readonly rejections: string[] = [];
  readonly #options: ScriptedProviderOptions;
  readonly #script: Script;
  readonly #signer: Signer;
  readonly #dialect: Dialect;

  constructor(options: ScriptedProviderOptions) {
    this.#options = options;
    this.#script = Array.isArray(options.script) ? playInOrder(options.script) : options.script;
    this.#signer = new Signer(options.secret);
    this.#dialect = resolveDialect(options.dialect);
  }

  async serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(incoming.url?.replace(/^\/+/, "/") ?? "/", "http://provider");
    const { headers, method } = incoming;
    const generating = Object.values(WIRES).find(({ endpoint }) => endpoint.test(url.pathname));
    const wire =
      generating ??
      (url.pathname.startsWith("/v1beta") ? gemini : headers["anthropic-version"] ? anthropic : openaiChat);
    const sender = new Sender(response, wire, this.#dialect);
    const { keyHeader } = this.#dialect;
    const key = keyHeader ? headers[keyHeader]?.toString() : wire.key({ url, headers });
    try {
      const raw = await text(incoming);
      const listing = method === "GET" && url.pathname.match(MODELS_PATH);
      // Clients look for optional endpoints, so a miss is no rejection.
      if (!listing && !(generating && method === "POST")) return sender.failure({ error: "not_found" });
      if (this.#options.keys && !this.#options.keys.includes(key ?? "")) {
        throw new Refusal(key ? "unknown key" : "no key in the header that this vendor reads", { error: "auth", key });
      }
      if (listing) {
        const body = describeModels(wire.format, listing[2], this.#options);
        return body ? sender.json(body) : sender.failure({ error: "not_found" });
      }
      const body = parseObject(raw) ?? refuse("The request body is not a valid JSON object.");
      const dialect = dialectOfModel(this.#dialect, String(body.model));
      if (dialect.userAgentRequired && !headers["user-agent"]) refuse("The request does not name its User-Agent.");
      await this.#generate(wire, { url, headers, key, body, signer: this.#signer, dialect }, sender);
    } catch (error) {
      if (sender.signal.aborted) return;
      const refusal = error instanceof Refusal ? error : new Refusal(`The script failed: ${error}`);
      this.rejections.push(refusal.message);
      sender.failure(refusal.failure);
    }
  }

  async #generate(wire: Wire, call: Call, sender: Sender): Promise<void> {
    const request = readRequest(wire, call);
    this.#checkModel(request);
    if (call.url.pathname.endsWith("/count_tokens")) return sender.json({ input_tokens: request.inputTokens });
    this.#checkSize(request);
    if (this.#options.record ?? true) this.requests.push(request);
    const reply = await this.#script(request, sender.signal);
    if ("chunks" in reply) return sender.bytes(reply);
    if ("error" in reply) {
      const window = this.#options.contextWindow ?? USUAL_WINDOW;
      const sizes = { input: Math.max(request.inputTokens, window + 1), output: 0, window };
      return sender.failure({ ...reply, key: request.key, sizes });
    }
    const completion = complete(reply, request);
    if (request.stream) return sender.stream(wire.events(completion, call), reply);
    return sender.whole(wire.reply(completion, call), reply);
  }

  #checkModel({ model, messages }: ScriptedRequest): void {
    if (this.#options.models && !this.#options.models.includes(model)) {
      const message = `The model \`${model}\` does not exist or you do not have access to it.`;
      throw new Refusal(message, { error: "unknown_model", message });
    }
    if (!this.#dialect.media && messages.some(({ images, documents }) => images + documents > 0)) {
      refuse("This model does not support image or file input.");
    }
  }

  #checkSize({ inputTokens: input, maxTokens = 0 }: ScriptedRequest): void {
    const { contextWindow: window, maxOutput } = this.#options;
    if (maxOutput !== undefined && maxTokens > maxOutput) {
      refuse(`max_tokens: ${maxTokens} > ${maxOutput}, which is the maximum allowed number of output tokens.`);
    }
    const output = this.#dialect.windowHoldsOutput ? maxTokens : 0;
    if (window !== undefined && input + output > window) {
      const reason = `prompt is too long: ${input + output} tokens > ${window} maximum`;
      throw new Refusal(reason, { error: "overflow", sizes: { input, output, window } });
    }
  }
}

function readRequest(wire: Wire, call: Call): ScriptedRequest {
  const conversation = wire.read(call);
  const { messages } = conversation;
  return {
    ...conversation,
    format: wire.format,
    key: call.key,
    userText: lines(messages.map((message) => (message.role === "user" ? message.text : ""))),
    toolResults: messages.flatMap((message) => message.toolResults),
    step: messages.filter((message) => message.role === "assistant").length,
    inputTokens: countInput(conversation, call.body.tools),
    path: call.url.pathname + call.url.search,
    headers: call.headers,
    body: call.body,
  };
}

function playInOrder(replies: ScriptedReply[]): Script {
  let played = 0;
  return () => replies[played++] ?? refuse(`The script has ${replies.length} replies, and this is request ${played}.`);
}
