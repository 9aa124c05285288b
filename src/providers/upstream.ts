import type { ClientRequest, IncomingHttpHeaders, IncomingMessage, OutgoingHttpHeaders } from "node:http";
import { pipeline, type Readable, type Transform } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import { VERSION } from "../config/version.ts";
import type { Environment } from "../contracts/environment.ts";
import { RoundhouseError } from "../contracts/errors.ts";
import { abandon, Connections, onSlowConnect } from "./connections.ts";

export interface UpstreamRequest {
  url: string | URL;
  method: string;
  headers: Readonly<OutgoingHttpHeaders>;
  /** A list is sent as one body, without being joined. */
  body?: string | Uint8Array | readonly Uint8Array[];
  /** Also aborts the reply's body. */
  signal?: AbortSignal;
  /** How long the server may be silent, before its headers or between two reads. It also caps the time to connect. */
  idleTimeoutMs: number;
}

export interface UpstreamResponse {
  status: number;
  headers: IncomingHttpHeaders;
  /** Decompressed. Read it to its end, so that the connection is kept, or destroy it. */
  body: Readable;
}

/** The `code` of an error's cause, where the address did not answer in time. */
export const NO_CONNECTION = "ERR_CONNECT_TIMEOUT";
/** The `reason` of the error for a server that took a request and then fell silent. */
export const SILENT = "provider_silent";

const MAX_REDIRECTS = 3;
const CONNECT_TIMEOUT_MS = 6000;
const USER_AGENT = `roundhouse/${VERSION}`;
const DECODERS = new Map<string, () => Transform>([
  ["gzip", createUnzip],
  ["x-gzip", createUnzip],
  ["deflate", createUnzip],
  ["br", createBrotliDecompress],
]);

/** The HTTP client for providers. It never retries: a failure to connect or a silence is an `upstream` error. */
export class UpstreamClient {
  readonly #connections: Connections;
  #closed = false;

  constructor({ env }: { env: Environment }) {
    this.#connections = new Connections(env);
  }

  /** A redirect is followed only within the origin, and only if it keeps the method. Any other is returned as it is. */
  async request(request: UpstreamRequest): Promise<UpstreamResponse> {
    let url = new URL(request.url);
    for (let redirects = 0; ; redirects++) {
      const reply = await this.#send(url, request);
      const next = redirects < MAX_REDIRECTS ? redirectTarget(reply, url, request.method) : undefined;
      if (!next) return decoded(reply);
      reply.destroy();
      url = next;
    }
  }

  /** Drops every connection, with the requests on them. */
  close(): void {
    this.#closed = true;
    this.#connections.close();
  }

  async #send(url: URL, { method, headers, body, signal, idleTimeoutMs }: UpstreamRequest): Promise<IncomingMessage> {
    const connect = await this.#connections.to(url);
    if (this.#closed) throw new RoundhouseError("closed", "The connection to the providers has been closed");
    signal?.throwIfAborted();
    // Compression costs CPU and makes some servers hold events back.
    const outgoing = connect(url, {
      method,
      headers: { "user-agent": USER_AGENT, ...headers, "accept-encoding": "identity" },
    });
    return new Promise((resolve, reject) => {
      let reply: IncomingMessage | undefined;
      const fail = (error: Error): void => {
        if (reply) reply.destroy(error);
        else abandon(outgoing, error);
        reject(error);
      };
      const abort = (): void => fail(signal?.reason);
      signal?.addEventListener("abort", abort, { once: true });
      const connectMs = Math.min(CONNECT_TIMEOUT_MS, idleTimeoutMs);
      onSlowConnect(outgoing, connectMs, () => fail(unanswered(url, connectMs)));
      onSilence(outgoing, idleTimeoutMs, () => {
        if (reply?.complete) return;
        fail(
          new RoundhouseError("upstream", `${url.host} sent nothing for ${idleTimeoutMs / 1000} s`, {
            reason: SILENT,
            remedy: 'If the model needs longer, raise the provider\'s "idleTimeout".',
          }),
        );
      });
      outgoing.on("close", () => signal?.removeEventListener("abort", abort));
      outgoing.on("error", (error) => reject(unreachable(url, error)));
      outgoing.on("response", (incoming) => {
        // The body may fail before its reader has started; the stream keeps the error for it.
        reply = incoming.on("error", ignore);
        resolve(reply);
      });
      writeBody(outgoing, body);
    });
  }
}

function ignore(): void {}

function writeBody(outgoing: ClientRequest, body: UpstreamRequest["body"]): void {
  if (!Array.isArray(body)) {
    outgoing.end(body);
    return;
  }
  const length = body.reduce((sum, piece) => sum + piece.length, 0);
  outgoing.setHeader("content-length", length);
  for (const piece of body) outgoing.write(piece);
  outgoing.end();
}

/** Time during which a slow reader has paused the socket does not count. */
function onSilence(outgoing: ClientRequest, limitMs: number, listener: () => void): void {
  const timer = setTimeout(() => outgoing.socket?.isPaused() || listener(), limitMs).unref();
  const restart = (): void => void timer.refresh();
  outgoing.on("close", () => clearTimeout(timer));
  outgoing.on("response", ({ socket }) => {
    restart();
    socket.on("data", restart).on("resume", restart);
    outgoing.on("close", () => socket.off("data", restart).off("resume", restart));
  });
}

function redirectTarget({ statusCode = 0, headers }: IncomingMessage, from: URL, method: string): URL | undefined {
  const keepsMethod =
    statusCode === 307 || statusCode === 308 || (method === "GET" && statusCode > 300 && statusCode < 304);
  if (!keepsMethod || !headers.location || !URL.canParse(headers.location, from.href)) return undefined;
  const target = new URL(headers.location, from);
  return target.origin === from.origin ? target : undefined;
}

function decoded(reply: IncomingMessage): UpstreamResponse {
  const status = reply.statusCode ?? 0;
  const createDecoder = DECODERS.get(reply.headers["content-encoding"]?.toLowerCase() ?? "");
  if (!createDecoder) return { status, headers: reply.headers, body: reply };
  const { "content-encoding": _encoding, "content-length": _length, ...headers } = reply.headers;
  return { status, headers, body: pipeline(reply, createDecoder(), ignore).on("error", ignore) };
}

function unanswered(url: URL, limitMs: number): RoundhouseError {
  const cause = Object.assign(new Error(`no connection within ${limitMs / 1000} s`), { code: NO_CONNECTION });
  return unreachable(url, cause);
}

function unreachable(url: URL, cause: NodeJS.ErrnoException): RoundhouseError {
  // When every address of a name refuses, the error has a code and no message.
  const reason = cause.message.trim() || cause.code;
  const remedy = /SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/.test(cause.code ?? "")
    ? "If a private authority signed its certificate, set NODE_EXTRA_CA_CERTS to a readable PEM file of that authority."
    : undefined;
  return new RoundhouseError("upstream", `The request to ${url.host} failed: ${reason}`, { remedy, cause });
}
