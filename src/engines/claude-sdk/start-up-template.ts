import { randomUUID } from "node:crypto";
import type { Options } from "@anthropic-ai/claude-agent-sdk";
import type { ToolServer } from "../../tools/provider.ts";

/** All that is fixed once a subprocess has started. */
export interface StartUp {
  options: Options;
  servers: ToolServer[];
}

export type Callback = (...args: unknown[]) => unknown;

const CALLBACK_MARK = `callback-${randomUUID()}:`;
const TOKEN_MARK = `token-${randomUUID()}`;

/**
 * Writes a start-up as text, less its route's token and with its functions set apart. Two sessions with the same
 * template can use the same subprocess, and their callbacks stand in the same order.
 */
export function toTemplate({ options, servers }: StartUp, token: string): { template: string; callbacks: Callback[] } {
  const callbacks: Callback[] = [];
  // An app's tools may be instances of a class, whose methods JSON does not see.
  const plainServers = servers.map(({ name, guidance, tools }) => ({
    name,
    guidance,
    tools: tools.map((tool) => {
      const { name, description, inputSchema, needsPermission } = tool;
      return { name, description, inputSchema, needsPermission, run: tool.run.bind(tool) };
    }),
  }));
  const text = JSON.stringify({ options, servers: plainServers }, (_key, value) =>
    typeof value === "function" ? `${CALLBACK_MARK}${callbacks.push(value) - 1}` : value,
  );
  return { template: text.replaceAll(token, TOKEN_MARK), callbacks };
}

/** The start-up again. Each of its functions goes to `call`, with its place among the callbacks. */
export function fromTemplate(
  template: string,
  token: string,
  call: (place: number, args: unknown[]) => unknown,
): StartUp {
  return JSON.parse(template.replaceAll(TOKEN_MARK, token), (_key, value) =>
    typeof value === "string" && value.startsWith(CALLBACK_MARK)
      ? (...args: unknown[]) => call(Number(value.slice(CALLBACK_MARK.length)), args)
      : value,
  );
}
