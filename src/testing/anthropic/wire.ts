import { type Failure, retryAfterHeader } from "../refusal.ts";
import { randomId } from "../signer.ts";
import { bearerKey, namedEvent, type Wire } from "../wire.ts";
import { read } from "./read.ts";
import { events, reply } from "./reply.ts";

const ERRORS: Record<Failure["error"], [status: number, type: string, message: string]> = {
  rate_limit: [429, "rate_limit_error", "This request would exceed the rate limit for your organization."],
  overloaded: [529, "overloaded_error", "Overloaded"],
  quota: [400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."],
  auth: [401, "authentication_error", "invalid x-api-key"],
  overflow: [400, "invalid_request_error", "prompt is too long"],
  invalid_request: [400, "invalid_request_error", "Invalid request."],
  server: [500, "api_error", "Internal server error"],
  unknown_model: [404, "not_found_error", "The model does not exist."],
  not_found: [404, "not_found_error", "Not found"],
};

export const anthropic: Wire = {
  format: "anthropic",
  basePath: "",
  endpoint: /^\/v1\/messages(\/count_tokens)?$/,
  key: (call) => call.headers["x-api-key"]?.toString() ?? bearerKey(call),
  read,
  reply,
  events,
  errorEvent: () => namedEvent("error", { error: { type: "overloaded_error", message: "Overloaded" } }),
  failure(failure) {
    const { error, sizes } = failure;
    const [status, type, usual] = ERRORS[error];
    const detail =
      error === "overflow" && sizes ? `: ${sizes.input + sizes.output} tokens > ${sizes.window} maximum` : "";
    const message = failure.message ?? usual + detail;
    return {
      status,
      headers: retryAfterHeader(failure),
      body: { type: "error", error: { type, message }, request_id: `req_011${randomId(21)}` },
    };
  },
};
