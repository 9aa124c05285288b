import type { RequestBodies } from "../contracts/ledger.ts";

const MAX_CHARS = 512 * 1024;
/** Longer than any key: a cut made before redacting might leave a part of one, so this much more is cut afterwards. */
const MARGIN = 8192;
const CUT = "\n[… cut …]\n";

/** What one attempt sent to a provider and got back, for the request inspector. */
export class BodyCapture {
  readonly #request: readonly Buffer[];
  readonly #redact: (text: string) => string;
  readonly #reply: Uint8Array[] = [];
  #replyBytes = 0;

  constructor(request: readonly Buffer[], redact: (text: string) => string) {
    this.#request = request;
    this.#redact = redact;
  }

  addReply(bytes: Uint8Array): void {
    if (this.#replyBytes <= MAX_CHARS) this.#reply.push(bytes);
    this.#replyBytes += bytes.length;
  }

  /** A long request loses its middle, and a long reply its end. */
  read(): RequestBodies {
    const request = this.#redact(Buffer.concat(this.#request).toString());
    const reply = this.#redact(Buffer.concat(this.#reply).toString());
    const half = MAX_CHARS / 2;
    return {
      request: request.length > MAX_CHARS ? request.slice(0, half) + CUT + request.slice(-half) : request,
      reply: this.#replyBytes > MAX_CHARS ? reply.slice(0, MAX_CHARS).slice(0, -MARGIN) + CUT : reply,
    };
  }
}
