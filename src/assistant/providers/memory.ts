import { z } from "zod";
import { defineTool, type McpProvider, textResult } from "../../tools/provider.ts";
import type { Memory } from "../memory.ts";

const SHOWN = 10;

export function memoryProvider(memory: Memory): McpProvider {
  const tools = [
    defineTool({
      name: "search",
      description: "Find notes by words. No query lists the newest.",
      input: z.object({ query: z.string().max(1000).optional() }),
      needsPermission: false,
      async run({ query }) {
        const notes = await memory.list(query);
        const shown = notes.slice(0, SHOWN).map(({ name, excerpt, problem }) => `## ${name}\n${problem ?? excerpt}`);
        if (notes.length > SHOWN) shown.push(`[${notes.length - SHOWN} more notes]`);
        return textResult(shown.join("\n\n") || "No note matches.");
      },
    }),
    defineTool({
      name: "read",
      description: "Read a note.",
      input: z.object({ name: z.string() }),
      needsPermission: false,
      run: async ({ name }) => textResult((await memory.read(name)).text || "The note is empty."),
    }),
    defineTool({
      name: "write",
      description: "Add Markdown to a note, or replace all of it.",
      input: z.object({ name: z.string(), text: z.string(), replace: z.boolean().optional() }),
      needsPermission: false,
      async run({ name, text, replace }) {
        await (replace ? memory.write(name, text) : memory.append(name, text));
        return textResult("Saved.");
      },
    }),
  ];
  const guidance = "Search your memory before you ask what you may have been told. Write down what will matter later.";
  return { name: "memory", provide: () => [{ name: "roundhouse-memory", guidance, tools }] };
}
