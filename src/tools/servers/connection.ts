import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { CallToolResultSchema, ListToolsResultSchema, McpError } from "@modelcontextprotocol/sdk/types.js";
import { RoundhouseError, toErrorInfo } from "../../contracts/errors.ts";
import type { JsonObject } from "../../contracts/json.ts";
import { credentialsAmong, redact } from "../../providers/secrets.ts";
import type { HostTool, ToolResult } from "../provider.ts";
import type { ToolServices } from "../services.ts";
import type { Endpoint } from "./endpoint.ts";
import { toToolResult } from "./results.ts";
import { httpLink, type Link, stdioLink } from "./transports.ts";

/** Since a call's last sign of progress. */
const CALL_TIMEOUT_MS = 10 * 60_000;
const MAX_TOOLS = 1000;
const GUIDANCE_CHARACTERS = 2000;

export interface Listing {
  tools: Pick<HostTool, "name" | "description" | "inputSchema">[];
  instructions: string | undefined;
}

/** One connection to one of the user's servers. Nothing that comes out of it holds the server's secrets. */
export class Connection {
  readonly #client = new Client({ name: "roundhouse", version: "1" });
  readonly #link: Link;
  readonly #secrets: string[];
  #usable = true;

  /** `folder`: where a command runs unless it names its own. */
  constructor(
    private readonly services: ToolServices,
    endpoint: Endpoint,
    folder: string,
  ) {
    const local = endpoint.transport === "stdio";
    const named = local
      ? Object.entries(endpoint.env)
      : [...Object.entries(endpoint.headers), ...endpoint.url.searchParams];
    this.#secrets = credentialsAmong(named);
    this.#link = local
      ? stdioLink(services, { ...endpoint, cwd: endpoint.cwd ?? folder })
      : httpLink(services.upstream, endpoint);
    this.#client.onclose = () => {
      this.#usable = false;
    };
  }

  get usable(): boolean {
    return this.#usable;
  }

  /** Shakes hands and lists the tools. */
  async open(timeoutMs: number): Promise<Listing> {
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<never>((_, reject) => {
      timer = setTimeout(reject, timeoutMs, new Error(`It did not answer in ${timeoutMs / 1000} s.`));
    });
    try {
      return await Promise.race([this.#list(timeoutMs * 2), late]);
    } catch (error) {
      const failure = this.#explain(error);
      await this.close();
      throw failure;
    } finally {
      clearTimeout(timer);
    }
  }

  async call(name: string, input: JsonObject, signal: AbortSignal): Promise<ToolResult> {
    const options = { signal, timeout: CALL_TIMEOUT_MS, resetTimeoutOnProgress: true, onprogress: () => {} };
    try {
      const request = { method: "tools/call", params: { name, arguments: input } } as const;
      const result = await this.#client.request(request, CallToolResultSchema, options);
      return toToolResult(result, (text) => redact(text, this.#secrets));
    } catch (error) {
      // Anything but the server's own refusal means that the way to it is broken.
      if (!(error instanceof McpError) && !signal.aborted) this.#usable = false;
      throw this.#explain(error);
    }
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
      const page = await client.request({ method: "tools/list", params: { cursor } }, ListToolsResultSchema, {
        timeout,
      });
      for (const { name, title, description = title ?? name, inputSchema, execution } of page.tools) {
        if (execution?.taskSupport !== "required") tools.push({ name, description, inputSchema });
      }
      if (tools.length > MAX_TOOLS) throw new Error(`It has over ${MAX_TOOLS} tools.`);
      cursor = page.nextCursor;
      if (!cursor) break;
    }
    return { tools, instructions: client.getInstructions()?.slice(0, GUIDANCE_CHARACTERS) };
  }

  #explain(error: unknown): RoundhouseError {
    const { message, remedy } = toErrorInfo(this.#link.loss() ?? error);
    const status = error instanceof Error && !(error instanceof McpError) && "code" in error ? error.code : undefined;
    if (status === 401 || status === 403) {
      return new RoundhouseError("unauthorized", `The server answered ${status}`, {
        remedy: 'Give it a token in "headers". Signing in through a browser is not supported.',
      });
    }
    const problem = typeof status === "number" && status > 0 ? `The server answered ${status}. ${message}` : message;
    return new RoundhouseError(
      "upstream",
      redact(problem, [...this.#secrets, ...this.services.providers.secrets()]).slice(0, 2500),
      { remedy },
    );
  }
}
