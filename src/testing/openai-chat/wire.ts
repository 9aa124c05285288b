import { openaiFailure, SERVER_ERROR } from "../openai-errors.ts";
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
  failure(failure) {
    const { error, sizes } = failure;
    if (error !== "overflow" || !sizes) return openaiFailure(failure);
    const message = `This model's maximum context length is ${sizes.window} tokens. However, your messages resulted in ${sizes.input} tokens. Please reduce the length of the messages.`;
    return openaiFailure({ message, ...failure });
  },
};
