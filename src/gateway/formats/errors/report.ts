import { isJsonObject, type JsonObject, tryParseJson } from "../../../contracts/json.ts";

/** What an error body says, whichever provider's shape it had. */
export interface ErrorReport {
  /** Empty if the body had none. */
  message: string;
  /** Every code, type, status name and reason in it, in lower case. */
  codes: string[];
  /** An HTTP status named inside the body. */
  status: number | undefined;
  /** The error object, for fields that only some providers have. */
  fields: JsonObject;
  /** Google's typed details. */
  details: JsonObject[];
}

const MAX_MESSAGE_LENGTH = 2000;

export function readErrorBody(body: string): ErrorReport {
  return readErrorPayload(parseOrKeep(body));
}

export function readErrorPayload(payload: unknown): ErrorReport {
  const report = readLayer(payload);
  // A router wraps the words of the provider behind it.
  const raw = isJsonObject(report.fields.metadata) ? report.fields.metadata.raw : undefined;
  if (typeof raw !== "string") return report;
  const inner = readLayer(parseOrKeep(raw));
  return {
    ...report,
    message: shorten([report.message, inner.message].filter(Boolean).join(": ")),
    codes: [...inner.codes, ...report.codes],
    details: inner.details,
  };
}

function readLayer(payload: unknown): ErrorReport {
  const first: unknown = Array.isArray(payload) ? payload[0] : payload;
  const outer = isJsonObject(first) ? first : { message: first };
  const fields = [outer.error, outer.detail, outer.base_resp].find(isJsonObject) ?? outer;
  const details = Array.isArray(fields.details) ? fields.details.filter(isJsonObject) : [];
  const labels = [...details.map((detail) => detail.reason), fields.code, fields.type, fields.status];
  return {
    message: shorten(
      describe(fields.message ?? fields.error ?? fields.detail ?? fields.title ?? fields.msg ?? fields.status_msg),
    ),
    codes: labels.filter((label) => typeof label === "string").map((label) => label.toLowerCase()),
    status: [fields.status_code, fields.code, fields.status].map(toErrorStatus).find(Boolean),
    fields,
    details,
  };
}

function parseOrKeep(body: string): unknown {
  if (body.trimStart().startsWith("<")) return /<title>([^<]{1,200})<\/title>/i.exec(body)?.[1];
  const parsed = tryParseJson(body);
  return parsed === undefined ? body : parsed;
}

/** Validators give a list of `{loc, msg}`, sometimes under `detail`, with a copy of the input that is left out here. */
function describe(value: unknown): string {
  const content = isJsonObject(value) ? value.detail : value;
  if (!Array.isArray(content)) return typeof content === "string" ? content.trim() : "";
  return content
    .filter(isJsonObject)
    .flatMap(({ loc, msg }) => (typeof msg === "string" ? [`${describePath(loc)}${msg}`] : []))
    .join("; ");
}

function describePath(path: unknown): string {
  return Array.isArray(path) ? `${path.filter((step) => typeof step !== "object").join(".")}: ` : "";
}

/** Cuts between words: half of a quoted key would escape redaction. */
function shorten(message: string): string {
  if (message.length <= MAX_MESSAGE_LENGTH) return message;
  return `${message.slice(0, message.lastIndexOf(" ", MAX_MESSAGE_LENGTH) + 1)}…`;
}

function toErrorStatus(value: unknown): number | undefined {
  const status = typeof value === "string" ? Number(value) : value;
  return typeof status === "number" && Number.isInteger(status) && status >= 400 && status <= 599 ? status : undefined;
}
