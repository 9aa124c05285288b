import { RoundhouseError } from "../../contracts/errors.ts";
import { isJsonObject, type JsonObject, tryParseJson } from "../../contracts/json.ts";
import type { BuiltInFormatName, CustomFormatName, Dropped, FormatName } from "../../contracts/models.ts";
import { wellFormedJson } from "../../contracts/text.ts";
import type { ResolvedModel, ResolvedProvider } from "../../providers/resolved.ts";
import { anthropic } from "./anthropic/index.ts";
import { prepareConversation } from "./conversation/prepare.ts";
import { createTarget } from "./conversation/target.ts";
import { digest } from "./digest.ts";
import { classifyHttpError } from "./errors/classify.ts";
import type { Exchange, ExchangeOptions, HeaderMap, UpstreamFailure } from "./exchange.ts";
import { addBetas, injectExtendedContextBeta } from "./extended-context.ts";
import type { EncodedRequest, Format } from "./format.ts";
import { gemini } from "./gemini/index.ts";
import type { MessagesRequest } from "./messages.ts";
import { omitFields } from "./omit-fields.ts";
import { openaiChat } from "./openai-chat/index.ts";
import { openaiResponses } from "./openai-responses/index.ts";
import { OfferedTools } from "./repair/offered-tools.ts";
import { RepairStage } from "./repair/stage.ts";
import { asObject } from "./reply/lenient.ts";
import { MessageWriter } from "./reply/message-writer.ts";
import { StreamReader } from "./reply/reader.ts";

const FORMATS: Record<BuiltInFormatName, Format> = {
  anthropic,
  "openai-chat": openaiChat,
  "openai-responses": openaiResponses,
  gemini,
};

/** An app's own formats, by the name that a provider's `format` gives. */
export type CustomFormats = Readonly<Record<CustomFormatName, Format>>;

export function formatOf({ id, format: name }: ResolvedProvider, custom: CustomFormats | undefined): Format {
  const formats: Partial<Record<FormatName, Format>> = name in FORMATS ? FORMATS : { ...custom };
  const format = formats[name];
  if (format) return format;
  throw new RoundhouseError("invalid_config", `Provider "${id}" has the format "${name}", which this program lacks`, {
    remedy: `Pass it to createGateway or createHost, as formats: { "${name}": … }.`,
  });
}

/** Translates a request for one model, leaving the request as it was. Throws for what the model cannot serve. */
export function createExchange(
  original: MessagesRequest,
  model: ResolvedModel,
  options: ExchangeOptions,
  custom?: CustomFormats,
): Exchange {
  const { provider } = model;
  const format = formatOf(provider, custom);
  // Requests share the values that they repeat, and an app's format might change them.
  const isBuiltIn = provider.format in FORMATS;
  const request = isBuiltIn ? original : structuredClone(original);
  const serialize = isBuiltIn ? options.serialize : undefined;
  const dropped = new Map<string, Dropped>();
  const target = createTarget(model, format.accepts(model, request), (what, why) => dropped.set(what, { what, why }));
  const conversation = prepareConversation(request, target, options);
  const encoded = format.encode(conversation, model, options);
  const body = mergeBody(omitFields(encoded.body, options.omit ?? [], target.drop), provider.extraBody);
  const query = provider.query && (encoded.path.includes("?") ? "&" : "?") + provider.query;
  return {
    url: provider.baseUrl + encoded.path + query,
    headers: buildHeaders(encoded, model, options),
    body: serialize?.(body) ?? [Buffer.from(wellFormedJson(body))],
    dropped: [...dropped.values()],
    readReply(readOptions = {}) {
      const writer = new MessageWriter(target, conversation, options.estimatedInputTokens, readOptions.resumeAt);
      const tools = new OfferedTools(request, target.toolNames, options.deferred);
      const stage = new RepairStage(writer, target, conversation, tools, readOptions);
      const decoder = format.createDecoder(stage, model, conversation);
      return new StreamReader(decoder, stage, writer, model.maxOutput);
    },
    classifyError: target.relay ? classifyRelayedError : classifyHttpError,
  };
}

function buildHeaders(encoded: EncodedRequest, model: ResolvedModel, options: ExchangeOptions): Record<string, string> {
  const { sessionHeader } = model.quirks;
  const session = sessionHeader ? { [sessionHeader]: digest(options.conversationKey, 32) } : {};
  const headers = { ...session, "content-type": "application/json", ...encoded.headers, ...model.provider.headers };
  // Betas from the config add to the client's.
  addBetas(headers, encoded.headers?.["anthropic-beta"] ?? "");
  return injectExtendedContextBeta(headers, model.baseId, model.useExtendedContext);
}

/** The config's `extraBody` wins. Objects merge, and `null` removes a field. */
function mergeBody(body: JsonObject, extra: Readonly<JsonObject>): JsonObject {
  const merged = { ...body };
  for (const [name, value] of Object.entries(extra)) {
    const own = merged[name];
    merged[name] = isJsonObject(own) && isJsonObject(value) ? mergeBody(own, value) : (value ?? undefined);
  }
  return merged;
}

function classifyRelayedError(status: number, headers: HeaderMap, body: string): UpstreamFailure {
  const failure = classifyHttpError(status, headers, body);
  return isAnthropicError(body) ? { ...failure, relayBody: body } : failure;
}

function isAnthropicError(body: string): boolean {
  const { type, error } = asObject(tryParseJson(body));
  return type === "error" && isJsonObject(error) && typeof error.type === "string" && typeof error.message === "string";
}
