import { addAbortListener } from "node:events";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { McpError } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { parseInput, RoundhouseError, toErrorInfo } from "../../contracts/errors.ts";
import type { JsonObject } from "../../contracts/json.ts";
import { shorten } from "../../contracts/text.ts";
import { withTimeLimit } from "../../contracts/time-limit.ts";
import { redact } from "../../providers/secrets.ts";
import type { HostTool, ToolResult } from "../provider.ts";
import type { ToolServices } from "../services.ts";
import type { Endpoint } from "./endpoint.ts";
import { HttpLink } from "./http-link.ts";
import type { Link } from "./link.ts";
import { resultSchema, toolPageSchema, toToolResult } from "./replies.ts";
import { stdioLink } from "./stdio-link.ts";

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

function statusOf(error: unknown): unknown {
  return error instanceof Error && !(error instanceof McpError) && "code" in error ? error.code : undefined;
}

/** One connection to one of the user's servers. Nothing that comes out of it holds the server's secrets. */
export class Connection {
  readonly #services: ToolServices;
  readonly #client = new Client({ name: "roundhouse", version: "1" });
  readonly #link: Link;
  readonly #redact: (text: string) => string;
  #usable = true;

  /** `folder`: where a command runs unless it names its own. */
  constructor(services: ToolServices, endpoint: Endpoint, folder: string) {
    this.#services = services;
    this.#redact = (text) => redact(text, endpoint.secrets);
    this.#link =
      endpoint.transport === "stdio"
        ? stdioLink(services, { ...endpoint, cwd: endpoint.cwd ?? folder })
        : new HttpLink(services.upstream, endpoint);
    this.#client.onclose = () => {
      this.#usable = false;
    };
  }

  get usable(): boolean {
    return this.#usable && !this.#link.loss();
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
    // The library never stops listening to a signal, and would cancel calls that have long been answered.
    const own = new AbortController();
    const listener = addAbortListener(signal, () => own.abort(signal.reason));
    const options = { timeout: CALL_TIMEOUT_MS, resetTimeoutOnProgress: true, onprogress: () => {} };
    const request = { method: "tools/call", params: { name, arguments: input } } as const;
    const reply = await this.#client
      .request(request, z.unknown(), { ...options, signal: own.signal })
      .catch((error: unknown) => {
        // Anything but the server's own refusal means that the way to it is broken.
        if (!(error instanceof McpError) && !signal.aborted) this.#usable = false;
        throw this.#explain(error);
      })
      .finally(() => listener[Symbol.dispose]());
    return toToolResult(parseInput(resultSchema, reply, "result from the server"), this.#redact);
  }

  close(): Promise<void> {
    this.#usable = false;
    return this.#link.close();
  }

  async #list(timeout: number): Promise<Listing> {
    const client = this.#client;
    await client.connect(this.#link.transport, { timeout });
    const tools: Listing["tools"] = [];
    let cursor: string | undefined;
    while (client.getServerCapabilities()?.tools) {
      const reply = await client.request({ method: "tools/list", params: { cursor } }, z.unknown(), { timeout });
      const page = parseInput(toolPageSchema, reply, "list of tools");
      for (const { name, title, description, inputSchema, execution } of page.tools) {
        if (execution?.taskSupport === "required") continue;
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
    const { message, remedy } = toErrorInfo(this.#link.loss() ?? error);
    const status = statusOf(error);
    if (status === 401 || status === 403) {
      return new RoundhouseError("unauthorized", `The server answered ${status}`, {
        remedy: 'Give it a token in "headers". Signing in through a browser is not supported.',
      });
    }
    const problem = typeof status === "number" && status > 0 ? `The server answered ${status}. ${message}` : message;
    const told = this.#services.providers.redact(this.#redact(problem)).slice(0, 2500);
    return new RoundhouseError(FORGOTTEN.includes(status) ? "not_found" : "upstream", told, { remedy });
  }
}
