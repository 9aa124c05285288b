import type { JsonObject } from "../../contracts/json.ts";
import type { Failure } from "../refusal.ts";
import type { Wire } from "../wire.ts";
import { read } from "./read.ts";
import { event, events, reply } from "./reply.ts";
import { ENDPOINT } from "./shape.ts";

// A limit per minute and a quota that is spent share their status and wording. Only the details differ.
const QUOTA = "You exceeded your current quota, please check your plan and billing details.";
const METRIC = "generativelanguage.googleapis.com/generate_content_requests";

const ERRORS: Record<Failure["error"], [code: number, status: string, message: string]> = {
  rate_limit: [429, "RESOURCE_EXHAUSTED", `${QUOTA}\n* Quota exceeded for metric: ${METRIC}, limit: 15`],
  quota: [429, "RESOURCE_EXHAUSTED", `${QUOTA}\n* Quota exceeded for metric: ${METRIC}, limit: 0`],
  overloaded: [503, "UNAVAILABLE", "The model is overloaded. Please try again later."],
  auth: [400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key."],
  overflow: [400, "INVALID_ARGUMENT", "The input token count exceeds the maximum number of tokens allowed."],
  invalid_request: [400, "INVALID_ARGUMENT", "Request contains an invalid argument."],
  server: [500, "INTERNAL", "An internal error has occurred."],
  unknown_model: [404, "NOT_FOUND", "The model does not exist."],
  not_found: [404, "NOT_FOUND", "Requested entity was not found."],
};

export const gemini: Wire = {
  format: "gemini",
  basePath: "/v1beta",
  endpoint: ENDPOINT,
  key: ({ url, headers }) => headers["x-goog-api-key"]?.toString() ?? url.searchParams.get("key") ?? undefined,
  read,
  reply,
  events,
  errorEvent: () => event(render({ error: "overloaded" }).body),
  failure: render,
};

function render(failure: Failure): ReturnType<Wire["failure"]> {
  const { error, sizes } = failure;
  const [code, status, usual] = ERRORS[error];
  const overflow =
    error === "overflow" &&
    sizes &&
    `The input token count (${sizes.input}) exceeds the maximum number of tokens allowed (${sizes.window}).`;
  const message = failure.message ?? (overflow || usual);
  return { status: code, body: { error: { code, message, status, details: details(failure) } } };
}

function details({ error, retryAfterSeconds }: Failure): JsonObject[] {
  const found: JsonObject[] = [];
  const add = (type: string, fields: JsonObject): number =>
    found.push({ "@type": `type.googleapis.com/google.rpc.${type}`, ...fields });
  if (error === "auth") add("ErrorInfo", { reason: "API_KEY_INVALID", domain: "googleapis.com" });
  if (error === "rate_limit" || error === "quota") {
    const quotaId = `GenerateRequestsPer${error === "quota" ? "Day" : "Minute"}PerProjectPerModel`;
    add("QuotaFailure", { violations: [{ quotaMetric: METRIC, quotaId }] });
  }
  if (retryAfterSeconds !== undefined) add("RetryInfo", { retryDelay: `${retryAfterSeconds}s` });
  return found;
}
