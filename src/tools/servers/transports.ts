import { Readable } from "node:stream";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ReadBuffer, serializeMessage } from "@modelcontextprotocol/sdk/shared/stdio.js";
import type { FetchLike, Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { RoundhouseError } from "../../contracts/errors.ts";
import type { UpstreamClient } from "../../providers/upstream.ts";
import { type ChildSpec, startChild } from "../child.ts";
import type { ToolServices } from "../services.ts";
import type { Endpoint } from "./endpoint.ts";

/** An event stream may be silent for as long as its session lasts. Each request has its own limit. */
const STREAM_IDLE_MS = 24 * 3600 * 1000;
const GOODBYE_MS = 1000;

export interface Link {
  transport: Transport;
  /** Why the other side has gone, where it has. */
  loss(): Error | undefined;
  close(): Promise<void>;
}

/** The library's own transport would add to the environment, and leave the server's children behind. */
export function stdioLink(services: ToolServices, spec: ChildSpec): Link {
  const child = startChild(services, spec);
  const buffer = new ReadBuffer();
  let loss: Error | undefined;
  const transport: Transport = {
    async start() {
      child.process.stdout.on("data", take);
      void child.exited.then((error) => {
        loss ??= error ?? new RoundhouseError("upstream", `${spec.command} ended\n${child.stderr()}`.trim());
        transport.onclose?.();
      });
    },
    send: async (message) => void child.process.stdin.write(serializeMessage(message)),
    close() {
      child.process.stdin.end();
      return child.end();
    },
  };

  function take(chunk: Buffer): void {
    try {
      buffer.append(chunk);
    } catch (cause) {
      loss = new RoundhouseError("too_large", "The server sent a message of over 10 MB", { cause });
      return void child.end();
    }
    for (;;) {
      try {
        const message = buffer.readMessage();
        if (!message) return;
        transport.onmessage?.(message);
      } catch {
        // Many servers log to their standard output.
      }
    }
  }

  return { transport, loss: () => loss, close: () => transport.close() };
}

export function httpLink(upstream: UpstreamClient, endpoint: Extract<Endpoint, { url: URL }>): Link {
  const options = { fetch: fetchThrough(upstream), requestInit: { headers: endpoint.headers } };
  if (endpoint.transport === "sse") {
    const transport = new SSEClientTransport(endpoint.url, options);
    return { transport, loss: () => undefined, close: () => transport.close() };
  }
  const transport = new StreamableHTTPClientTransport(endpoint.url, options);
  return {
    transport,
    loss: () => undefined,
    async close() {
      const timer = setTimeout(() => void transport.close(), GOODBYE_MS);
      await transport.terminateSession().catch(() => {});
      clearTimeout(timer);
      await transport.close();
    },
  };
}

/** With the user's proxy and authorities, and no redirect that would take the headers to another origin. */
function fetchThrough(upstream: UpstreamClient): FetchLike {
  return async (url, { method = "GET", headers, body, signal } = {}) => {
    const reply = await upstream.request({
      url,
      method,
      headers: Object.fromEntries(new Headers(headers)),
      body: typeof body === "string" ? body : undefined,
      signal: signal ?? undefined,
      idleTimeoutMs: STREAM_IDLE_MS,
    });
    const { status } = reply;
    const init = { status, headers: Object.entries(reply.headers).map(([name, value]) => [name, String(value)]) };
    if (status === 204 || status === 205 || status === 304) reply.body.resume();
    else return new Response(Readable.toWeb(reply.body) as ReadableStream, init as ResponseInit);
    return new Response(null, init as ResponseInit);
  };
}
