import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";
import type { Readable } from "node:stream";
import { RoundhouseError } from "../contracts/errors.ts";
import { type ApiError, errorJson } from "./api-error.ts";

const MAX_BODY_MB = 64;
export const MAX_BODY_BYTES = MAX_BODY_MB * 1024 * 1024;
const MAX_SHORT_BODY_BYTES = 1024 * 1024;

function tooLarge(): RoundhouseError {
  return new RoundhouseError("too_large", `The request is larger than ${MAX_BODY_MB} MB.`, {
    remedy: "Compact the conversation, or send fewer or smaller attachments.",
  });
}

/** The rest of a refused body is discarded, not cut off, so that a client still sending it can read the refusal. */
export function readBody(request: IncomingMessage): Promise<Buffer> {
  if (Number(request.headers["content-length"]) > MAX_BODY_BYTES) return Promise.reject(tooLarge());
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on("data", function collect(chunk: Buffer): void {
      size += chunk.length;
      chunks.push(chunk);
      if (size <= MAX_BODY_BYTES) return;
      request.off("data", collect);
      chunks.length = 0;
      reject(tooLarge());
    });
    request.on("end", () => resolve(Buffer.concat(chunks.splice(0))));
    request.on("error", reject);
  });
}

/** A short upstream body such as an error's: as much of it as arrives, up to a megabyte. */
export async function readShortBody(body: Readable): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of body) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MAX_SHORT_BODY_BYTES) break;
    }
  } catch {
    // The status says enough.
  }
  return Buffer.concat(chunks).toString();
}

export function headerOf(request: IncomingMessage, name: string): string | undefined {
  const value = request.headers[name];
  return typeof value === "string" && value !== "" ? value : undefined;
}

export function sendJson(response: ServerResponse, status: number, json: string, headers?: OutgoingHttpHeaders): void {
  const length = Buffer.byteLength(json);
  response.writeHead(status, { ...headers, "content-type": "application/json", "content-length": length }).end(json);
}

/** As a status where that is still possible, else as the stream's last event. */
export function sendError(response: ServerResponse, error: ApiError): void {
  if (response.writableEnded || response.destroyed) return;
  if (response.headersSent) {
    response.end(`event: error\ndata: ${errorJson(error)}\n\n`);
    return;
  }
  const headers = error.clientMayRetry ? error.headers : { ...error.headers, "x-should-retry": "false" };
  sendJson(response, error.status, error.body ?? errorJson(error), headers);
}
