import { RoundhouseError } from "../../../contracts/errors.ts";
import { wellFormedJson } from "../../../contracts/text.ts";
import { classifyHttpError } from "../../../gateway/formats/errors/classify.ts";
import type { UpstreamFailure } from "../../../gateway/formats/exchange.ts";
import { keyConditionAfter } from "../../../gateway/key-rotation.ts";
import { isLocal } from "../../../providers/addresses.ts";
import { signRequest } from "../../../providers/credentials.ts";
import type { ProviderKey } from "../../../providers/resolved.ts";
import type { UpstreamResponse } from "../../../providers/upstream.ts";
import { readBody } from "../../read-body.ts";
import type { MediaModel } from "./models.ts";
import type { MediaServices } from "./services.ts";
import type { ApiRequest, VendorResponse } from "./vendor.ts";

const MAX_MEGABYTES = 200;
const MAX_REDIRECTS = 5;
/** These fail before a byte of the request has left. */
const NOT_SENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ENETUNREACH|EHOSTUNREACH)$|CERT|SELF_SIGNED|UNABLE_TO_VERIFY/;

type Answer = VendorResponse & Omit<UpstreamResponse, "body">;
interface Payload {
  bytes: Uint8Array;
  type: string;
}

/** One call's requests to a provider. Only a request that was turned down for its key is sent again, with another. */
export class MediaClient {
  readonly #services: MediaServices;
  readonly #model: MediaModel;
  readonly #signal: AbortSignal;
  /** The one that was used last. */
  key: ProviderKey | undefined;
  attempts = 0;
  /** Why each key was turned down. */
  readonly refusals: string[] = [];
  /** Whether the provider may have done the work. False while every request is known to have been turned down. */
  mayHaveRun = false;
  /** Whether the last request got any answer. */
  answered = false;
  readonly #keys: ProviderKey[];

  /** `onlyKey` is a fingerprint, for a job that belongs to one key. */
  constructor(services: MediaServices, model: MediaModel, signal: AbortSignal, onlyKey?: string | null) {
    this.#services = services;
    this.#model = model;
    this.#signal = signal;
    // Limits and access differ by model, and a key that may not make videos must go on serving the conversation.
    const keys = model.provider.keys.map((key) => ({ ...key, fingerprint: `${key.fingerprint}:${model.id}` }));
    this.#keys = keys.filter(({ fingerprint }) => fingerprint === (onlyKey ?? fingerprint));
    if (onlyKey && this.#keys.length === 0) {
      throw new RoundhouseError("missing_key", `The key that started this job has left "${model.provider.id}"`, {
        remedy: "Only that key can fetch the result: put it back in the config.",
      });
    }
  }

  async send<Result>({ path, body, read }: ApiRequest<Result>): Promise<Result> {
    const { keyPool } = this.#services;
    const url = new URL(`${this.#model.provider.baseUrl}/${path}`);
    const payload = body && (await encode(body));
    for (const tried = new Set<string>(); ; ) {
      const key = await this.#pickKey(tried);
      this.#signal.throwIfAborted();
      this.key = key;
      this.attempts++;
      this.mayHaveRun = true;
      this.answered = false;
      const answer = await this.#exchange(url, payload).catch((error: Error) => {
        this.mayHaveRun = !NOT_SENT.test((error.cause as NodeJS.ErrnoException | undefined)?.code ?? "");
        throw error;
      });
      this.answered = true;
      if (answer.status < 300) {
        if (key) await keyPool.reportSuccess(key);
        return this.#read(read, answer);
      }
      const failure = this.#failure(answer);
      this.mayHaveRun = answer.status >= 500 || answer.status === 408;
      const condition = this.mayHaveRun ? undefined : keyConditionAfter(failure);
      if (!key || !condition) throw new RoundhouseError("upstream", failure.message);
      await keyPool.reportFailure(key, { condition, reason: failure.message, retryAfterMs: failure.retryAfterMs });
      this.refusals.push(failure.message);
      tried.add(key.fingerprint);
    }
  }

  /** Fetches a link from a reply, wherever it leads. */
  async download(link: string): Promise<VendorResponse> {
    let url = new URL(link);
    for (let redirects = 0; ; redirects++) {
      if (!/^https?:$/.test(url.protocol) || (isLocal(url.hostname) && !this.#model.provider.local)) {
        throw new RoundhouseError("upstream", `${this.#model.reference} gave a link that is not on the public web`);
      }
      const answer = await this.#exchange(url);
      if (answer.status < 300) return answer;
      const { location } = answer.headers;
      if (!location || redirects === MAX_REDIRECTS)
        throw new RoundhouseError("upstream", this.#failure(answer).message);
      url = new URL(location, url);
    }
  }

  async #pickKey(exclude: ReadonlySet<string>): Promise<ProviderKey | undefined> {
    if (this.#keys.length === 0) return undefined;
    const provider = { id: this.#model.provider.id, keys: this.#keys };
    const pick = await this.#services.keyPool.pick(provider, { exclude, retrySetAside: exclude.size === 0 });
    if (pick.key) return pick.key;
    const seconds = Math.max(1, Math.ceil((pick.notBefore - Date.now()) / 1000));
    throw new RoundhouseError("upstream", this.refusals.at(-1) ?? pick.reason, {
      remedy:
        pick.condition === "cooling"
          ? `Wait at least ${seconds} s, or use another model.`
          : "Have the user check the key and its credit, or use another model.",
    });
  }

  /** The key, and the provider's own headers and query, go to the provider's origin and nowhere else. */
  async #exchange(address: URL, payload?: Payload): Promise<Answer> {
    const { provider } = this.#model;
    const url = new URL(address);
    const own = url.origin === new URL(provider.baseUrl).origin;
    if (own) for (const [name, value] of new URLSearchParams(provider.query)) url.searchParams.set(name, value);
    const request = {
      url,
      method: payload ? "POST" : "GET",
      headers: { ...(payload && { "content-type": payload.type }) },
      body: payload?.bytes,
    };
    const { status, headers, body } = await this.#services.upstream.request({
      ...(own ? await signRequest(provider, this.key, request) : request),
      signal: this.#signal,
      idleTimeoutMs: provider.idleTimeoutMs,
    });
    const bytes = await readBody(body, MAX_MEGABYTES);
    return { status, headers, bytes, mediaType: headers["content-type"]?.split(";")[0] ?? "" };
  }

  #failure({ status, headers, bytes }: Answer): UpstreamFailure {
    const failure = classifyHttpError(status, headers, bytes.toString());
    const facts = [`HTTP ${status}`, this.key && `key ${this.key.label}`].filter(Boolean).join(", ");
    const message = this.#services.providers.redact(`${this.#model.reference} failed (${facts}): ${failure.message}`);
    return { ...failure, message };
  }

  /** The parser's own message is left out: it quotes a few characters of the reply, which could be part of a key. */
  #read<Result>(read: (reply: VendorResponse) => Result, reply: VendorResponse): Result {
    try {
      return read(reply);
    } catch (cause) {
      const what = `${reply.bytes.length} bytes of ${reply.mediaType || "no type"}`;
      throw new RoundhouseError("upstream", `${this.#model.reference} sent a reply that makes no sense (${what})`, {
        remedy: 'Check the provider\'s "baseUrl" and any proxy.',
        cause,
      });
    }
  }
}

async function encode(body: NonNullable<ApiRequest<unknown>["body"]>): Promise<Payload> {
  const encoded =
    body instanceof FormData
      ? new Response(body)
      : new Response(wellFormedJson(body), { headers: { "content-type": "application/json" } });
  return { bytes: new Uint8Array(await encoded.arrayBuffer()), type: encoded.headers.get("content-type") ?? "" };
}
