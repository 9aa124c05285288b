import {
  Client,
  InsufficientScopeError,
  ProtocolError,
  SdkError,
  SdkHttpError,
  SseError,
  type Tool,
} from "@modelcontextprotocol/client";
import { z } from "zod";
import { parseInput, RoundhouseError, toErrorInfo } from "../../contracts/errors.ts";
import type { JsonObject } from "../../contracts/json.ts";
import { shorten } from "../../contracts/text.ts";
import { withTimeLimit } from "../../contracts/time-limit.ts";
import { redact } from "../../providers/secrets.ts";
import type { HostTool, ToolResult } from "../provider.ts";
import type { ToolServices } from "../services.ts";
import type { Endpoint } from "./endpoint.ts";
import { firstHandshake, HANDSHAKES, type Handshake, handshakeAfter, isVersionMismatch } from "./handshake.ts";
import { HttpLink } from "./http-link.ts";
import type { Link } from "./link.ts";
import { resultSchema, toolPageSchema, toToolResult } from "./replies.ts";
import { stdioLink } from "./stdio-link.ts";

type Deps = Pick<ToolServices, "reaper" | "providers" | "env" | "upstream">;

/** Since a call's last sign of progress. */
const CALL_TIMEOUT_MS = 10 * 60_000;
const MAX_TOOLS = 1000;
const GUIDANCE_CHARACTERS = 2000;
/** What a server answers once it has forgotten the connection: the first by the protocol, the second by custom. */
const FORGOTTEN: unknown[] = [404, 400];

export interface Listing {
  tools: Pick<HostTool, "name" | "description" | "inputSchema">[];
  instructions: string | undefined;
}

function statusOf(error: unknown): number | undefined {
  if (error instanceof InsufficientScopeError) return 403;
  if (error instanceof SseError) return error.code;
  return error instanceof SdkHttpError ? error.status : undefined;
}

/** Anything but a refusal, an unreadable result or a late one means that the way to the server is broken. */
function breaksConnection(error: unknown): boolean {
  if (error instanceof ProtocolError) return isVersionMismatch(error);
  return error instanceof SdkHttpError || !(error instanceof SdkError);
}

/** One connection to one of the user's servers. Nothing that comes out of it holds the server's secrets. */
export class Connection {
  readonly #services: Deps;
  readonly #endpoint: Endpoint;
  readonly #folder: string;
  readonly #schemas = new Map<string, JsonObject>();
  #client: Client | undefined;
  #link: Link | undefined;
  #usable = true;

  /** `folder`: where a command runs unless it names its own. */
  constructor(services: Deps, endpoint: Endpoint, folder: string) {
    this.#services = services;
    this.#endpoint = endpoint;
    this.#folder = folder;
  }

  get usable(): boolean {
    return this.#usable && !this.#link?.loss();
  }

  /** Shakes hands and lists the tools. */
  async open(timeoutMs: number): Promise<Listing> {
    const late = new Error(`It did not answer in ${timeoutMs / 1000} s.`);
    try {
      return await withTimeLimit(timeoutMs, this.#list(timeoutMs * 2), late);
    } catch (error) {
      const failure = this.#explain(error);
      await this.close();
      throw failure;
    }
  }

  /** Throws `not_found` where the server turned the request down unread. */
  async call(name: string, input: JsonObject, signal: AbortSignal): Promise<ToolResult> {
    signal.throwIfAborted();
    const reply = await this.#request(name, input, signal).catch((error: unknown) => {
      if (breaksConnection(error) && !signal.aborted) this.#usable = false;
      throw this.#explain(error);
    });
    return toToolResult(parseInput(resultSchema, reply, "result from the server"), this.#redact);
  }

  async close(): Promise<void> {
    this.#usable = false;
    await this.#link?.close();
  }

  readonly #redact = (text: string): string => redact(text, this.#endpoint.secrets);

  async #request(name: string, input: JsonObject, signal: AbortSignal): Promise<unknown> {
    const client = this.#client;
    if (!client) throw new RoundhouseError("closed", "The connection is not open");
    const params = { name, arguments: input };
    const options = { signal, timeout: CALL_TIMEOUT_MS, resetTimeoutOnProgress: true, onprogress: () => {} };
    // The library would refuse the loose results of older servers. Newer ones want some arguments as headers too.
    if (client.getProtocolEra() !== "modern")
      return client.request({ method: "tools/call", params }, z.unknown(), options);
    const toolDefinition = { name, inputSchema: this.#schemas.get(name) ?? {} } as Tool;
    return client.callTool(params, { ...options, toolDefinition });
  }

  /** Tries each handshake at most once, on a link of its own, since a failed one may have ended the server. */
  async #connect(timeout: number): Promise<Client> {
    const endpoint = this.#endpoint;
    const tried = new Set<Handshake>();
    for (let handshake = firstHandshake(endpoint); ; ) {
      tried.add(handshake);
      const client = new Client({ name: "roundhouse", version: "1" }, { versionNegotiation: HANDSHAKES[handshake] });
      this.#link =
        endpoint.transport === "stdio"
          ? stdioLink(this.#services, { ...endpoint, cwd: endpoint.cwd ?? this.#folder })
          : new HttpLink(this.#services.upstream, endpoint);
      try {
        await client.connect(this.#link.transport, { timeout });
        return client;
      } catch (error) {
        handshake = handshakeAfter(error);
        if (tried.has(handshake)) throw error;
        await this.#link.close();
        if (!this.#usable) throw error;
      }
    }
  }

  async #list(timeout: number): Promise<Listing> {
    const client = await this.#connect(timeout);
    this.#client = client;
    client.onclose = () => {
      this.#usable = false;
    };
    const tools: Listing["tools"] = [];
    let cursor: string | undefined;
    while (client.getServerCapabilities()?.tools) {
      const reply = await client.request({ method: "tools/list", params: { cursor } }, z.unknown(), { timeout });
      const page = parseInput(toolPageSchema, reply, "list of tools");
      for (const { name, title, description, inputSchema, execution } of page.tools) {
        if (execution?.taskSupport === "required") continue;
        this.#schemas.set(name, inputSchema ?? {});
        tools.push({ name, description: this.#redact(description || title || name), inputSchema: inputSchema ?? {} });
      }
      if (tools.length > MAX_TOOLS) throw new Error(`It has over ${MAX_TOOLS} tools.`);
      cursor = page.nextCursor ?? undefined;
      if (!cursor) break;
    }
    const instructions = client.getInstructions();
    return { tools, instructions: instructions && shorten(this.#redact(instructions), GUIDANCE_CHARACTERS) };
  }

  #explain(error: unknown): RoundhouseError {
    const { message, remedy } = toErrorInfo(this.#link?.loss() ?? error);
    const status = statusOf(error);
    if (status === 401 || status === 403) {
      return new RoundhouseError("unauthorized", `The server answered ${status}`, {
        remedy: 'Give it a token in "headers". Signing in through a browser is not supported.',
      });
    }
    const problem = status ? `The server answered ${status}. ${message}` : message;
    const told = this.#services.providers.redact(this.#redact(problem)).slice(0, 2500);
    const wasUnread = FORGOTTEN.includes(status) || (error instanceof ProtocolError && isVersionMismatch(error));
    return new RoundhouseError(wasUnread ? "not_found" : "upstream", told, { remedy });
  }
}
