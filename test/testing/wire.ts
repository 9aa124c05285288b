import { onTestFinished } from "vitest";
import { type ScriptedProviderOptions, type ScriptedRequest, startScriptedProvider } from "../../src/testing/index.ts";

export type Format = ScriptedRequest["format"];
export const FORMATS: Format[] = ["anthropic", "openai-chat", "openai-responses", "gemini"];

export const KEY_HEADERS = {
  anthropic: (key: string) => ({ "x-api-key": key, "anthropic-version": "2023-06-01" }),
  "openai-chat": (key: string) => ({ authorization: `Bearer ${key}` }),
  "openai-responses": (key: string) => ({ authorization: `Bearer ${key}` }),
  gemini: (key: string) => ({ "x-goog-api-key": key }),
};

/** The smallest request that says `text`. */
export const ASK = {
  anthropic: (text: string) => ({ model: "m", max_tokens: 100, messages: [{ role: "user", content: text }] }),
  "openai-chat": (text: string) => ({ model: "m", messages: [{ role: "user", content: text }] }),
  "openai-responses": (text: string) => ({ model: "m", input: [{ role: "user", content: text }] }),
  gemini: (text: string) => ({ contents: [{ role: "user", parts: [{ text }] }] }),
};

interface Sending {
  stream?: boolean;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

/** A provider that closes with the test, and a way to send it the smallest request with some fields replaced. */
export async function start(format: Format, options: Partial<ScriptedProviderOptions> = {}) {
  const provider = await startScriptedProvider({ script: () => ({ text: "Hello there" }), ...options });
  onTestFinished(() => provider.close());
  const send = (fields: object = {}, { stream, headers = KEY_HEADERS[format]("key"), signal }: Sending = {}) => {
    const path = {
      anthropic: "/v1/messages",
      "openai-chat": "/chat/completions",
      "openai-responses": "/responses",
      gemini: `/models/m:${stream ? "streamGenerateContent?alt=sse" : "generateContent"}`,
    }[format];
    const body = JSON.stringify({ ...ASK[format]("Hi"), ...(format !== "gemini" && { stream }), ...fields });
    return fetch(provider.baseUrl(format) + path, { method: "POST", headers, body, signal });
  };
  /** What the provider has against a request, or "accepted". */
  const verdict = async (...request: Parameters<typeof send>) => {
    const response = await send(...request);
    const body = await response.text();
    return response.ok ? "accepted" : `${response.status} ${body}`;
  };
  return { provider, send, verdict };
}

export async function payloads(response: Response) {
  return [...(await response.text()).matchAll(/^data: (\{.*)$/gm)].map(([, json]) => JSON.parse(json));
}
