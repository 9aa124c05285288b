import type { OutgoingHttpHeaders } from "node:http";
import { type ErrorCode, RoundhouseError } from "../contracts/errors.ts";
import { THREAD_UNSUPPORTED } from "./server-state.ts";

/** An error as the client receives it. */
export interface ApiError {
  status: number;
  message: string;
  /** One of Anthropic's, for a client that acts on it. */
  errorCode?: string;
  headers?: OutgoingHttpHeaders;
  /** An Anthropic-format provider's own body, sent in place of one made from `message`. */
  body?: string;
  /** The client can mend it and should try again. Every other error is final, since the gateway owns retries. */
  clientMayRetry?: boolean;
}

const ERROR_TYPES: Readonly<Record<number, string>> = {
  401: "authentication_error",
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  529: "overloaded_error",
};

/** A fault of the setup is a 403, because the SDK resends a 400 or a 404 and rewords a 401. */
const STATUSES: Partial<Record<ErrorCode, number>> = {
  invalid_input: 400,
  unsupported: 400,
  unauthorized: 401,
  spending_cap: 402,
  invalid_config: 403,
  missing_key: 403,
  forbidden: 403,
  closed: 403,
  not_found: 403,
  too_large: 413,
};

export function toApiError(error: unknown): ApiError {
  if (error instanceof RoundhouseError) {
    const errorCode = error.reason === THREAD_UNSUPPORTED ? error.reason : undefined;
    return { status: STATUSES[error.code] ?? 500, message: error.message, errorCode };
  }
  return { status: 500, message: `The gateway failed: ${error instanceof Error ? error.message : String(error)}` };
}

/** The error in Anthropic's shape, on one line. */
export function errorJson({ status, message, errorCode }: ApiError): string {
  const type = ERROR_TYPES[status] ?? (status < 500 ? "invalid_request_error" : "api_error");
  return JSON.stringify({ type: "error", error: { type, message, details: errorCode && { error_code: errorCode } } });
}
