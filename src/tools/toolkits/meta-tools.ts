import { z } from "zod";
import { RoundhouseError } from "../../contracts/errors.ts";
import type { JsonObject } from "../../contracts/json.ts";
import { builtInTool } from "../builtin/define.ts";
import { qualifiedName, type ToolServer } from "../provider.ts";
import { type CatalogEntry, type CatalogFunction, wrongArguments } from "./catalog.ts";
import { signature } from "./signature.ts";

const SERVER = "roundhouse-toolkit";
const INVOKE = qualifiedName({ name: SERVER }, { name: "skill_invoke" });
const MAX_NAMED = 12;

const argumentsSchema = z.record(z.string(), z.unknown());

function find<Item extends { name: string }>(items: readonly Item[], name: string, what: string): Item {
  const item = items.find((each) => each.name === name);
  if (item) return item;
  const remedy = items.length > 0 ? `There are: ${items.map((each) => each.name).join(", ")}.` : "There are none.";
  throw new RoundhouseError("not_found", `There is no ${what} "${name}"`, { remedy });
}

async function functionsOf(toolkit: CatalogEntry): Promise<CatalogFunction[]> {
  const { problem, functions } = await toolkit.offer();
  if (problem === undefined) return functions;
  throw new RoundhouseError("unsupported", `${toolkit.name} is not available: ${problem}`);
}

/** Many models send a free-form object as JSON text. */
function readArguments(given: unknown, target: CatalogFunction): JsonObject {
  try {
    return argumentsSchema.parse((typeof given === "string" ? JSON.parse(given || "{}") : given) ?? {});
  } catch {
    throw wrongArguments("Invalid arguments: expected an object", target.schema());
  }
}

/** The four tools through which a model finds, reads and uses toolkits. None if there is no toolkit. */
export function metaTools(catalog: readonly CatalogEntry[]): ToolServer[] {
  if (catalog.length === 0) return [];
  const toolkit = z.string();
  const names = catalog.slice(0, MAX_NAMED).map(({ name }) => name);
  const tools = [
    builtInTool({
      name: "list_toolkits",
      description: `List the available toolkits, which hold more functions (such as ${names.join(", ")}).`,
      input: z.object({}),
      async run() {
        const lines = await Promise.all(
          catalog.map(async (each) =>
            (await each.offer()).functions.length > 0 ? `${each.name}: ${each.description}` : [],
          ),
        );
        return lines.flat().join("\n") || "No toolkit is available.";
      },
    }),
    builtInTool({
      name: "read_toolkit",
      description: "Read a toolkit's guide and functions. Do this before using it.",
      input: z.object({ toolkit }),
      async run(input) {
        const chosen = find(catalog, input.toolkit, "toolkit");
        const lines = (await functionsOf(chosen)).map(
          ({ name, description, schema }) => `- ${signature(name, schema())}: ${description}`,
        );
        const references = Object.keys(chosen.references ?? {}).join(", ");
        const parts = [
          chosen.index.trim(),
          `## Functions, for skill_invoke\n${lines.join("\n")}`,
          references && `## References, for read_toolkit_reference\n${references}`,
        ];
        return parts.filter(Boolean).join("\n\n");
      },
    }),
    builtInTool({
      name: "read_toolkit_reference",
      description: "Read a reference that a toolkit's guide names.",
      input: z.object({ toolkit, reference: z.string() }),
      async run(input) {
        const { references = {} } = find(catalog, input.toolkit, "toolkit");
        const all = Object.entries(references).map(([name, text]) => ({ name, text }));
        return find(all, input.reference, "reference").text;
      },
    }),
    builtInTool({
      name: "skill_invoke",
      description: "Call a toolkit's function.",
      input: z
        .object({
          toolkit,
          function: z.string(),
          arguments: z.unknown().meta({ type: "object", additionalProperties: true }).optional(),
        })
        .loose(),
      async run(input, call) {
        const { toolkit: name, function: functionName, arguments: given, ...stray } = input;
        const target = find(
          await functionsOf(find(catalog, name, "toolkit")),
          functionName,
          `function of ${name} named`,
        );
        if (Object.keys(stray).length > 0) {
          throw wrongArguments(`Put ${Object.keys(stray).join(", ")} inside "arguments"`, target.schema());
        }
        return target.invoke(readArguments(given, target), { ...call, via: { toolName: INVOKE, input } });
      },
    }),
  ];
  return [{ name: SERVER, tools }];
}
