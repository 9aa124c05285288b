import { openaiFailure, SERVER_ERROR } from "../openai-errors.ts";
import { bearerKey, namedEvent, type Wire } from "../wire.ts";
import { read } from "./read.ts";
import { events, reply } from "./reply.ts";

export const openaiResponses: Wire = {
  format: "openai-responses",
  basePath: "/v1",
  endpoint: /^\/v1\/responses$/,
  key: bearerKey,
  read,
  reply,
  events,
  errorEvent: () =>
    namedEvent("response.failed", {
      response: { object: "response", status: "failed", error: { code: "server_error", message: SERVER_ERROR } },
    }),
  failure: openaiFailure,
};
