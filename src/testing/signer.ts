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
}

const ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

export function randomId(length: number): string {
  return Array.from(randomBytes(length), (byte) => ALPHABET.charAt(byte % ALPHABET.length)).join("");
}
