import { z } from "zod";
import type { Document } from "../../contracts/assistant.ts";
import { hasErrorCode } from "../../contracts/errors.ts";
import { builtInProvider, builtInTool } from "../../tools/builtin/define.ts";
import { type HostTool, type McpProvider, textResult } from "../../tools/provider.ts";
import type { Memory } from "../memory.ts";
import { resultBytes } from "./result-size.ts";

const SHOWN = 10;

export function memoryProvider(memory: Memory): McpProvider {
  const guidance = "Search your memory before you ask what you may have been told. Write down what will matter later.";
  return builtInProvider("memory", (context) => toolsOf(memory, resultBytes(context)), guidance);
}

function toolsOf(memory: Memory, pageBytes: number): HostTool[] {
  /** How far the model has read each version of a note. */
  const readUpTo = new Map<string, number>();
  const isKnown = ({ text, version }: Document): boolean => (readUpTo.get(version) ?? 0) >= text.length;
  return [
    builtInTool({
      name: "search",
      description: "Find notes by words. No query lists the newest.",
      input: z.object({ query: z.string().max(1000).optional() }),
      async run({ query }) {
        const notes = await memory.list(query);
        const shown = notes.slice(0, SHOWN).map(({ name, excerpt, problem }) => `## ${name}\n${problem ?? excerpt}`);
        if (notes.length > SHOWN) shown.push(`[${notes.length - SHOWN} more notes]`);
        return shown.join("\n\n") || "No note matches.";
      },
    }),
    builtInTool({
      name: "read",
      description: "Read a note.",
      input: z.object({ name: z.string(), from: z.number().default(0) }),
      async run({ name, from }) {
        const { text, version } = await memory.read(name);
        const { read } = new TextEncoder().encodeInto(text.slice(from), new Uint8Array(pageBytes));
        const [next, before] = [from + read, readUpTo.get(version) ?? 0];
        if (from <= before) readUpTo.set(version, Math.max(before, next));
        const more = next < text.length ? `\n[There is more. Read on from ${next}.]` : "";
        return text.slice(from, next) + more || "There is nothing more in it.";
      },
    }),
    builtInTool({
      name: "write",
      description: "Add Markdown to a note, or replace all of it.",
      input: z.object({ name: z.string(), text: z.string(), replace: z.boolean().optional() }),
      async run({ name, text, replace }) {
        const before = await memory.read(name).catch((error: unknown) => {
          if (hasErrorCode(error, "not_found")) return { text: "", version: "" };
          throw error;
        });
        if (replace && !isKnown(before)) {
          return textResult("The note holds text that you have not read, so it was not replaced. Read it first.", true);
        }
        const after = await (replace ? memory.write(name, text, before.version) : memory.append(name, text));
        if (isKnown(before)) readUpTo.set(after.version, after.text.length);
        return "Saved.";
      },
    }),
  ];
}
