import type { ServerResponse } from "node:http";
import { type ErrorInfo, toErrorInfo } from "../contracts/errors.ts";
import type { ApiError } from "./api-error.ts";
import type { Call } from "./call.ts";
import { describeFailure, type Failure, reportFailure } from "./failure.ts";
import { deliver } from "./fallback.ts";
import type { MessagesRequest } from "./formats/messages.ts";
import { scriptedCallsStream } from "./formats/replay.ts";
import { roughInputTokens } from "./formats/token-estimate.ts";
import { sendError } from "./http.ts";
import { Meter } from "./meter.ts";
import { planModels } from "./model-choice.ts";
import { FoldedReply, StreamedReply } from "./reply.ts";

/** Serves `POST /v1/messages`. */
export async function answer(call: Call, response: ServerResponse): Promise<void> {
  const { services, route, request, requestClass, signal } = call;
  const reply = request.stream ? new StreamedReply(response, services.policy, signal) : new FoldedReply(response);
  const plan = await planModels(call);

  // The SDK probes a model with a main request for one token.
  if (route.callsToReplay && requestClass === "main" && request.max_tokens !== 1) {
    reply.keepForFinish(scriptedCallsStream(route.callsToReplay, plan.own.id));
    route.callsToReplay = undefined;
    return reply.finish();
  }
  // A client of the gateway alone has no other way to say that a turn begins.
  if (route.refusedThisTurn.size > 0 && requestClass === "main" && !continuesTurn(request)) route.beginTurn();

  const meter = new Meter(call);
  const estimatedInputTokens = roughInputTokens(request);
  try {
    const [failure, ...later] = await deliver({ ...call, reply, meter, estimatedInputTokens }, plan);
    meter.record(failure ? describeFailure(later.at(-1) ?? failure) : null);
    const error = failure && reportFailure(failure, later, estimatedInputTokens);
    if (requestClass === "main") route.lastRefusal = failure && error && toRefusal(error, failure);
    if (!failure || !error) return reply.finish();
    services.logger.warn({ sessionId: call.sessionId, error: describeFailure(failure) }, "A model request failed");
    if (response.headersSent && error.status >= 429 && retriesOnlyCuts(call)) response.socket?.destroySoon();
    else sendError(response, error);
  } catch (error) {
    const info = toErrorInfo(signal.reason ?? error);
    const message = services.providers.redact(info.message);
    meter.record(message);
    if (requestClass === "main" && !signal.aborted) route.lastRefusal = { ...info, message };
    throw error;
  }
}

/** An SDK that `buildProviderEnv` has set up retries a stream that breaks off, but gives up at an error event. */
function retriesOnlyCuts({ headers }: Call): boolean {
  return "x-claude-code-request-class" in headers;
}

/** The last line of a report is its remedy. */
function toRefusal({ message }: ApiError, { kind, model, remedy }: Failure): ErrorInfo {
  const end = message.lastIndexOf("\n");
  return {
    code: "upstream",
    // A remedy of its own says more than any interface could from the kind.
    ...(!remedy && { reason: `provider_${kind}`, params: { model: model.reference } }),
    ...(end < 0 ? { message } : { message: message.slice(0, end), remedy: message.slice(end + 1) }),
  };
}

function continuesTurn({ messages }: MessagesRequest): boolean {
  const content = messages.findLast(({ role }) => role === "user")?.content;
  return Array.isArray(content) && content.some(({ type }) => type === "tool_result");
}
