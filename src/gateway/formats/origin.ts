import { randomUUID } from "node:crypto";
import type { ResolvedModel } from "../../providers/resolved.ts";
import { digest } from "./digest.ts";

const SIGNATURE_MARK = "rh.";
/** The SDK names files after call ids, so an id must stay well below 255 bytes. */
const MAX_CARRIED_ID_BYTES = 120;
const CARRIER_START = "toolu_".length + 16;

export function uniqueId(prefix: "msg" | "toolu"): string {
  const uuid = randomUUID();
  return `${prefix}_${uuid.slice(0, 8)}${uuid.slice(-8)}`;
}

/** Tags what a model needs back with that model, so that the client's history carries it and no other model gets it. */
export class Origin {
  /** Claude in its own format. Its signatures stay untagged: they hold on every host of Claude, gateway or not. */
  readonly native: boolean;
  readonly #signaturePrefix: string;
  readonly #idInfix: string;

  constructor({ provider, id, claude }: ResolvedModel) {
    const tag = digest(`${provider.format} ${provider.id} ${id}`, 8);
    this.native = claude && provider.format === "anthropic";
    this.#signaturePrefix = `${SIGNATURE_MARK}${tag}.`;
    this.#idInfix = `_${tag}_`;
  }

  sign(payload: string): string {
    return this.native ? payload : this.#signaturePrefix + payload;
  }

  /** What was signed, or `undefined` for another model's signature. */
  payloadOf(signature: string): string | undefined {
    if (this.native) return signature === "" || signature.startsWith(SIGNATURE_MARK) ? undefined : signature;
    return signature.startsWith(this.#signaturePrefix) ? signature.slice(this.#signaturePrefix.length) : undefined;
  }

  /** A new id for the client, which holds the provider's. */
  wrapCallId(providerId: string | undefined): string {
    const bytes = Buffer.from(providerId ?? "");
    if (bytes.length === 0 || bytes.length > MAX_CARRIED_ID_BYTES) return uniqueId("toolu");
    return uniqueId("toolu") + this.#idInfix + bytes.toString("base64url");
  }

  /** The provider's id, or `undefined` for a call that this model gave none or did not make. */
  unwrapCallId(clientId: string): string | undefined {
    if (!clientId.startsWith(this.#idInfix, CARRIER_START)) return undefined;
    return Buffer.from(clientId.slice(CARRIER_START + this.#idInfix.length), "base64url").toString();
  }
}
