import { EventSourceParserStream } from "eventsource-parser/stream";
import { errorInfoSchema } from "../contracts/error-info.ts";
import { type ErrorCode, RoundhouseError } from "../contracts/errors.ts";
import type { SessionEvent } from "../contracts/events.ts";
import type { ExportFormat, ImportOptions } from "../contracts/transfer.ts";
import type { Client, StreamOptions } from "./client.ts";

/** Where the server is, and the token that it takes. */
export interface HttpClientOptions {
  /** Such as `http://127.0.0.1:4317`. */
  baseUrl: string;
  token: string;
}

/** Over HTTP, exports and imports can also go as files of any size. */
export interface HttpClient extends Client {
  exportFile(sessionId: string, format: ExportFormat): Promise<Blob>;
  importFile(file: Blob, options?: ImportOptions): Promise<{ sessionId: string }>;
}

const FIRST_RECONNECT_MS = 100;
const LONGEST_RECONNECT_MS = 3000;
const PASSING: ReadonlySet<ErrorCode> = new Set(["closed", "storage", "internal"]);

async function errorOf(response: Response): Promise<RoundhouseError> {
  const body = (await response.json().catch(() => undefined)) as { error?: unknown } | undefined;
  const info = errorInfoSchema.safeParse(body?.error).data;
  return RoundhouseError.from(info ?? { code: "internal", message: `The server answered ${response.status}` });
}

async function reach(baseUrl: string, path: string, init: RequestInit): Promise<Response> {
  const response = await fetch(`${baseUrl.replace(/\/$/, "")}/${path}`, init).catch((cause) => {
    throw new RoundhouseError("closed", `Roundhouse does not answer at ${baseUrl}`, {
      remedy: "Check that `roundhouse serve` is running.",
      cause,
    });
  });
  if (!response.ok) throw await errorOf(response);
  return response;
}

/** Spends the one-use code of a launch link, for the access token. */
export async function exchangeLaunchCode(baseUrl: string, code: string): Promise<string> {
  const response = await reach(baseUrl, "launch", { method: "POST", body: code });
  return ((await response.json()) as { token: string }).token;
}

function pause(ms: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", done);
      resolve();
    };
    const timer = setTimeout(done, ms);
    signal?.addEventListener("abort", done);
  });
}

/** A client for Node and browsers. Its streams reconnect by themselves and go on from their last event. */
export function createClient({ baseUrl, token }: HttpClientOptions): HttpClient {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };

  const request = (path: string, init: RequestInit): Promise<Response> =>
    reach(baseUrl, `api/${path}`, { ...init, headers });

  async function* readOnce(options: StreamOptions): AsyncGenerator<SessionEvent> {
    const { sessionId, after = 0, signal } = options;
    const query = sessionId === undefined ? "" : `?${new URLSearchParams({ session: sessionId, after: `${after}` })}`;
    const { body } = await request(`events${query}`, { signal });
    const reader = body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()).getReader();
    options.onConnection?.(true);
    try {
      // Safari cannot iterate over a stream.
      for (let next = await reader?.read(); next && !next.done; next = await reader?.read()) {
        yield JSON.parse(next.value.data);
      }
    } finally {
      await reader?.cancel().catch(() => {});
    }
  }

  return {
    async call(name, input) {
      return (await request(name, { method: "POST", body: JSON.stringify(input) })).json() as never;
    },

    async exportFile(session, format) {
      return (await request(`export?${new URLSearchParams({ session, format })}`, {})).blob();
    },

    async importFile(file, options = {}) {
      const query = new URLSearchParams(Object.entries(options).filter(([, value]) => value !== undefined));
      return (await request(`import?${query}`, { method: "POST", body: file })).json() as never;
    },

    async *events(options = {}) {
      const { sessionId, signal } = options;
      let { after } = options;
      for (let delayMs = FIRST_RECONNECT_MS; !signal?.aborted; delayMs = Math.min(delayMs * 2, LONGEST_RECONNECT_MS)) {
        try {
          for await (const event of readOnce({ ...options, after })) {
            after = event.seq ?? after;
            delayMs = FIRST_RECONNECT_MS;
            yield event;
            if (sessionId !== undefined && event.type === "session_deleted") return;
          }
        } catch (error) {
          if (error instanceof RoundhouseError && !PASSING.has(error.code)) throw error;
        }
        if (signal?.aborted) return;
        options.onConnection?.(false);
        await pause(delayMs, signal);
      }
    },
  };
}
