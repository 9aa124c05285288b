import { createHmac, randomBytes } from "node:crypto";

/** Issues signatures that can be checked later with no record of them. */
export class Signer {
  readonly #secret: string;

  constructor(secret: string = randomId(32)) {
    this.#secret = secret;
  }

  sign(...facts: string[]): string {
    return createHmac("sha512", this.#secret).update(JSON.stringify(facts)).digest("base64");
  }

  /** An opaque base64 token that holds its own content. */
  seal(content: string): string {
    return Buffer.from(JSON.stringify([content, this.sign(content)])).toString("base64");
  }

  /** The content of a token that this signer sealed and nobody changed. */
  open(token: string): string | undefined {
    const content = Buffer.from(token, "base64").toString().split('"')[1];
    return content !== undefined && this.seal(content) === token ? content : undefined;
  }
}

const ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

export function randomId(length: number): string {
  return Array.from(randomBytes(length), (byte) => ALPHABET.charAt(byte % ALPHABET.length)).join("");
}
