import { type Failure, retryAfterHeader } from "./refusal.ts";
import type { Wire } from "./wire.ts";

export const SERVER_ERROR = "The server had an error while processing your request. Sorry about that!";

const ERRORS: Record<Failure["error"], [status: number, type: string, code: string | null, message: string]> = {
  rate_limit: [429, "tokens", "rate_limit_exceeded", "Rate limit reached on tokens per min (TPM)."],
  overloaded: [503, "server_error", null, "The engine is currently overloaded, please try again later."],
  quota: [
    429,
    "insufficient_quota",
    "insufficient_quota",
    "You exceeded your current quota, please check your plan and billing details.",
  ],
  auth: [401, "invalid_request_error", "invalid_api_key", "You didn't provide an API key."],
  overflow: [
    400,
    "invalid_request_error",
    "context_length_exceeded",
    "Your input exceeds the context window of this model. Please adjust your input and try again.",
  ],
  invalid_request: [400, "invalid_request_error", null, "Invalid request."],
  server: [500, "server_error", null, SERVER_ERROR],
  unknown_model: [404, "invalid_request_error", "model_not_found", "The model does not exist."],
  not_found: [404, "invalid_request_error", null, "Invalid URL"],
};

export function openaiFailure(failure: Failure): ReturnType<Wire["failure"]> {
  const { error, key } = failure;
  const [status, type, code, usual] = ERRORS[error];
  const wrongKey = error === "auth" && key && `Incorrect API key provided: ${key.slice(0, 3)}***${key.slice(-4)}.`;
  const message = failure.message ?? (wrongKey || usual);
  return { status, headers: retryAfterHeader(failure), body: { error: { message, type, param: null, code } } };
}
