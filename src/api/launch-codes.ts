import { createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import { RoundhouseError } from "../contracts/errors.ts";

/** For a link that is printed, and waits for a person. */
export const PRINTED_LINK_MS = 10 * 60_000;

function sign(token: string, claim: string): string {
  return createHmac("sha256", token).update(`launch ${claim}`).digest("base64url").slice(0, 22);
}

/**
 * A link that signs a browser in once. Its code is signed with the access token, so making one sends that token
 * nowhere, and it lies in the fragment, which reaches no log.
 */
export function launchLink(url: string, token: string, lifetimeMs: number): string {
  const claim = [Date.now().toString(36), lifetimeMs.toString(36), randomBytes(4).toString("hex")].join(".");
  return `${url}/#code=${claim}.${sign(token, claim)}`;
}

export class LaunchCodes {
  readonly #token: string;
  readonly #spent = new Set<string>();
  /** An earlier server may have spent an earlier code. */
  readonly #since = Date.now();

  constructor(token: string) {
    this.#token = token;
  }

  /** Gives the access token. */
  spend(code: string): string {
    const [, claim = "", issued = "", lifetime = "", signature] = /^((\w+)\.(\w+)\.\w+)\.([\w-]{22})$/.exec(code) ?? [];
    const issuedAt = Number.parseInt(issued, 36);
    const genuine = signature && timingSafeEqual(Buffer.from(signature), Buffer.from(sign(this.#token, claim)));
    const current = issuedAt >= this.#since && Date.now() < issuedAt + Number.parseInt(lifetime, 36);
    if (!genuine || !current || this.#spent.has(claim)) {
      throw new RoundhouseError("unauthorized", "That link has been used, has expired, or is for another server", {
        remedy: "`roundhouse link` prints a new one.",
      });
    }
    this.#spent.add(claim);
    return this.#token;
  }
}
