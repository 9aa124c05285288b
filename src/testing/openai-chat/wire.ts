import type { JsonObject } from "../../contracts/json.ts";
import { openaiFailure, SERVER_ERROR } from "../openai-errors.ts";
import type { Failure } from "../refusal.ts";
import { bearerKey, dataEvent, type Wire } from "../wire.ts";
import { read } from "./read.ts";
import { events, reply } from "./reply.ts";

export const openaiChat: Wire = {
  format: "openai-chat",
  basePath: "/v1",
  endpoint: /^\/v1\/chat\/completions$/,
  key: bearerKey,
  read,
  reply,
  events,
  errorEvent: () => dataEvent({ error: { message: SERVER_ERROR, type: "server_error", param: null, code: null } }),
  failure(failure, { overflowMessage, flatErrors, errorCodes }) {
    const { error, sizes } = failure;
    const overflow = error === "overflow" && sizes ? fillIn(overflowMessage, sizes) : undefined;
    const nested = openaiFailure({ ...failure, message: failure.message ?? overflow });
    const fields = nested.body.error as JsonObject;
    const code = errorCodes[error];
    if (code) return { ...nested, body: { error: { code, message: fields.message } } };
    return flatErrors ? { ...nested, body: { object: "error", ...fields } } : nested;
  },
};

function fillIn(template: string, sizes: NonNullable<Failure["sizes"]>): string {
  const counts: Record<string, number> = { ...sizes, total: sizes.input + sizes.output };
  return template.replace(/\{(\w+)\}/g, (_, name: string) => String(counts[name]));
}
