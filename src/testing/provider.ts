import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { anthropic } from "./anthropic/wire.ts";
import { complete, countInput } from "./completion.ts";
import { gemini } from "./gemini/wire.ts";
import { lines, parseObject } from "./history.ts";
import { openaiChat } from "./openai-chat/wire.ts";
import { openaiResponses } from "./openai-responses/wire.ts";
import { Refusal, refuse } from "./refusal.ts";
import type { Script, ScriptedProvider, ScriptedProviderOptions, ScriptedReply, ScriptedRequest } from "./script.ts";
import { Sender } from "./send.ts";
import { Signer } from "./signer.ts";
import type { Call, Wire } from "./wire.ts";

const WIRES: Record<ScriptedRequest["format"], Wire> = {
  anthropic,
  "openai-chat": openaiChat,
  "openai-responses": openaiResponses,
  gemini,
};

/** Starts a model provider on loopback that says what the script says, and refuses what the vendors refuse. */
export async function startScriptedProvider(options: ScriptedProviderOptions): Promise<ScriptedProvider> {
  const service = new Service(options);
  // No idle limit: a socket closed just as the client reuses it would add a retry to someone's count.
  const server = createServer({ keepAliveTimeout: 0, noDelay: true }, (request, response) => {
    void service.serve(request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    url,
    requests: service.requests,
    rejections: service.rejections,
    baseUrl: (format) => url + WIRES[format].basePath,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

class Service {
  readonly requests: ScriptedRequest[] = [];
  readonly rejections: string[] = [];
  readonly #options: ScriptedProviderOptions;
  readonly #script: Script;
  readonly #signer: Signer;

  constructor(options: ScriptedProviderOptions) {
    this.#options = options;
    this.#script = Array.isArray(options.script) ? playInOrder(options.script) : options.script;
    this.#signer = new Signer(options.secret);
  }

  async serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(`http://provider${incoming.url}`);
    const { headers, method } = incoming;
    const endpoint = Object.values(WIRES).find((candidate) => candidate.endpoint.test(url.pathname));
    const wire = endpoint ?? openaiChat;
    const sender = new Sender(response, wire);
    const key = wire.key({ url, headers });
    try {
      const raw = await text(incoming);
      if (!endpoint || method !== "POST") return sender.failure({ error: "not_found" });
      if (this.#options.keys && !this.#options.keys.includes(key ?? "")) {
        this.rejections.push(key === undefined ? "no key in the header that this format uses" : "unknown key");
        return sender.failure({ error: "auth", key });
      }
      const body = parseObject(raw) ?? refuse("The request body is not a valid JSON object.");
      await this.#generate(wire, { url, headers, body, signer: this.#signer }, sender);
    } catch (error) {
      if (sender.signal.aborted) return;
      if (error instanceof Refusal) {
        this.rejections.push(error.message);
        return sender.failure({ error: error.kind, message: error.message });
      }
      sender.failure({ error: "server", message: `The script failed: ${error}` });
    }
  }

  async #generate(wire: Wire, call: Call, sender: Sender): Promise<void> {
    const request = readRequest(wire, call);
    const { contextWindow, record = true } = this.#options;
    const input = request.inputTokens;
    if (contextWindow !== undefined && input > contextWindow) {
      this.rejections.push(`prompt is too long: ${input} tokens > ${contextWindow} maximum`);
      return sender.failure({ error: "overflow", sizes: { input, window: contextWindow } });
    }
    if (record) this.requests.push(request);
    const reply = await this.#script(request, sender.signal);
    if ("chunks" in reply) return sender.bytes(reply);
    if ("error" in reply) {
      const window = contextWindow ?? 128_000;
      return sender.failure({ ...reply, key: request.key, sizes: { input: Math.max(input, window + 1), window } });
    }
    const completion = complete(reply, request);
    if (request.stream) return sender.stream(wire.events(completion, call), reply);
    return sender.whole(wire.reply(completion, call), reply);
  }
}

function readRequest(wire: Wire, call: Call): ScriptedRequest {
  const conversation = wire.read(call);
  const { messages } = conversation;
  return {
    ...conversation,
    format: wire.format,
    key: wire.key(call),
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
