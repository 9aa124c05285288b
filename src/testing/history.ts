import { isJsonObject, type JsonObject } from "../contracts/json.ts";
import type { ScriptedMessage } from "./script.ts";

type Role = ScriptedMessage["role"];

/** Gathers the parts of a conversation, in any format's order, into turns. */
export class History {
  readonly messages: ScriptedMessage[] = [];
  readonly #callNames = new Map<string, string>();

  turn(role: Role): ScriptedMessage {
    const last = this.messages.at(-1);
    if (last?.role === role) return last;
    const message = { role, text: "", thinking: "", images: 0, documents: 0, toolCalls: [], toolResults: [] };
    this.messages.push(message);
    return message;
  }

  text(role: Role, text: string): void {
    const turn = this.turn(role);
    turn.text = lines([turn.text, text]);
  }

  thinking(text: string): void {
    this.turn("assistant").thinking += text;
  }

  call(id: string, name: string, input: JsonObject): void {
    this.#callNames.set(id, name);
    this.turn("assistant").toolCalls.push({ id, name, input });
  }

  result(id: string, text: string, name = this.#callNames.get(id) ?? ""): void {
    this.turn("user").toolResults.push({ id, name, text });
  }
}

export function lines(texts: (string | null | undefined)[]): string {
  return texts.filter(Boolean).join("\n");
}

export function parseObject(text: string): JsonObject | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isJsonObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
