import type { ServerResponse } from "node:http";
import { type ErrorInfo, toErrorInfo } from "../contracts/errors.ts";
import { FAULTS } from "../contracts/repairs.ts";
import type { ApiError } from "./api-error.ts";
import type { Delivery } from "./attempt.ts";
import type { Call } from "./call.ts";
import { deferTools } from "./deferral/defer-tools.ts";
import { describeFailure, type Failure, ownRemedyOf, reportFailure } from "./failure.ts";
import { deliver } from "./fallback.ts";
import type { MessagesRequest } from "./formats/messages.ts";
import { abridge } from "./formats/repair/mistakes.ts";
import { scriptedCallsStream } from "./formats/replay.ts";
import { roughInputTokens } from "./formats/token-estimate.ts";
import { sendError } from "./http.ts";
import { checkForLoop } from "./loop-guard.ts";
import { Meter } from "./meter.ts";
import { type ModelPlan, planModels } from "./model-choice.ts";
import { FoldedReply, StreamedReply } from "./reply.ts";

/** Serves `POST /v1/messages`. */
export async function answer(call: Call, response: ServerResponse): Promise<void> {
  const { services, route, request, requestClass, signal } = call;
  // A summary replaces the history, so no part of a bad one may leave.
  const holds = requestClass === "compaction";
  const reply = request.stream
    ? new StreamedReply(response, services.policy, signal, holds)
    : new FoldedReply(response);
  const plan = await planModels(call);

  // The SDK probes a model with a main request for one token.
  if (route.callsToReplay && requestClass === "main" && request.max_tokens !== 1) {
    reply.keepForFinish(scriptedCallsStream(route.callsToReplay, plan.own.id));
    route.callsToReplay = undefined;
    return reply.finish();
  }
  // A client of the gateway alone has no other way to say that a turn begins.
  if (route.refusedThisTurn.size > 0 && requestClass === "main" && !continuesTurn(request)) route.beginTurn();

  const estimatedInputTokens = roughInputTokens(deferTools(request, plan.own).request);
  const meter = new Meter(call, estimatedInputTokens);
  try {
    const [failure, ...later] = await deliverUnlessLooping({ ...call, reply, meter, estimatedInputTokens }, plan);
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

async function deliverUnlessLooping(delivery: Delivery, plan: ModelPlan): Promise<Failure[]> {
  const { route, meter, headers } = delivery;
  const thread = `${delivery.sessionId} ${headers["x-claude-code-agent-id"]}`;
  const { request, newest } = checkForLoop(delivery.request, Date.now() - (route.answeredAt.get(thread) ?? Date.now()));
  if (newest)
    meter.noteRepair({
      kind: "call_loop",
      action: newest.verdict === "stop" ? "failed" : "told",
      sent: abridge(newest.calls),
    });
  if (newest?.verdict === "stop") {
    meter.moveTo(plan.own, undefined);
    return [{ kind: "mistake", model: plan.own, message: `The model ${FAULTS.call_loop}.` }];
  }
  const failures = await deliver({ ...delivery, request }, plan);
  if (request !== delivery.request) route.answeredAt.set(thread, Date.now());
  return failures;
}

/** An SDK that `buildProviderEnv` has set up retries a stream that breaks off, but gives up at an error event. */
function retriesOnlyCuts({ headers }: Call): boolean {
  return "x-claude-code-request-class" in headers;
}

/** The last line of a report is its remedy. */
function toRefusal({ message }: ApiError, failure: Failure): ErrorInfo {
  const { kind, model } = failure;
  const end = message.lastIndexOf("\n");
  return {
    code: "upstream",
    // A remedy of its own says more than any interface could from the kind.
    ...(!ownRemedyOf(failure) && { reason: `provider_${kind}`, params: { model: model.reference } }),
    ...(end < 0 ? { message } : { message: message.slice(0, end), remedy: message.slice(end + 1) }),
  };
}

function continuesTurn({ messages }: MessagesRequest): boolean {
  const content = messages.findLast(({ role }) => role === "user")?.content;
  return Array.isArray(content) && content.some(({ type }) => type === "tool_result");
}
