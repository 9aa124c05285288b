import { isFor } from "../../contracts/event-types.ts";
import type { StoredEventBody } from "../../contracts/events.ts";

const MESSAGE_CHARACTERS = 200_000;
const TOOL_CHARACTERS = 8_000;

/** What search looks through in an event. Empty for the kinds that it leaves out. */
export function searchableText(event: StoredEventBody): string {
  if (!isFor("search", event)) return "";
  switch (event.type) {
    case "user_message":
      return bothEnds([event.text, ...event.attachments.map(({ name }) => name)].join("\n"), MESSAGE_CHARACTERS);
    case "text":
      return bothEnds(event.text, MESSAGE_CHARACTERS);
    case "tool_call":
      return bothEnds([event.toolName, ...valuesIn(event.input)].join("\n"), TOOL_CHARACTERS);
    case "tool_call_updated":
      return bothEnds(valuesIn(event.input).join("\n"), TOOL_CHARACTERS);
    case "tool_result":
      return bothEnds(event.content.map((part) => (part.type === "text" ? part.text : "")).join("\n"), TOOL_CHARACTERS);
    case "command_output":
      return bothEnds(event.text, TOOL_CHARACTERS);
    case "session_created":
      return bothEnds(event.title ?? "", TOOL_CHARACTERS);
    case "session_updated":
      return bothEnds(event.changes.title ?? "", TOOL_CHARACTERS);
    default:
      return event satisfies never;
  }
}

/** Long output says what it is at the start, and how it went at the end. */
function bothEnds(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit / 2)}\n${text.slice(-limit / 2)}`;
}

function valuesIn(value: unknown): string[] {
  if (typeof value === "string" || typeof value === "number") return [String(value)];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(valuesIn) : [];
}
