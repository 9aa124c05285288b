import { checkFunctions, checkImageUrl, checkOutputSchema } from "../openai-rules.ts";
import { noRepeats, refuse } from "../refusal.ts";
import type { Call } from "../wire.ts";
import { type Item, itemsOf, partsOf, type Request } from "./shape.ts";

const ID_PREFIXES = { message: "msg", function_call: "fc", function_call_output: "fc", reasoning: "rs" };

export function check(request: Request, call: Call): void {
  const { tools = [], tool_choice: choice, text } = request;
  const forced = typeof choice === "object" && choice.type === "function" ? choice.name : undefined;
  if (choice === "required" && tools.length === 0) refuse("Tool choice 'required' must be specified with 'tools'.");
  checkFunctions(
    tools.filter((tool) => tool.type === "function"),
    forced,
    call.dialect,
  );
  if (text?.format?.type === "json_schema") checkOutputSchema(text.format);

  const items = itemsOf(request);
  noRepeats(
    items.flatMap((item) => item.id ?? []),
    "Item ids",
  );
  checkPairs(items);
  for (const [index, item] of items.entries()) {
    checkItem(item, index, call);
    if (item.type === "reasoning") checkReasoning(item, items[index + 1], call);
  }
}

function checkPairs(items: Item[]): void {
  const unanswered = new Set<string>();
  for (const item of items) {
    if (item.type === "function_call") unanswered.add(item.call_id);
    if (item.type === "function_call_output" && !unanswered.delete(item.call_id)) {
      refuse(`No tool call found for function call output with call_id ${item.call_id}.`);
    }
  }
  for (const id of unanswered) refuse(`No tool output found for function call ${id}.`);
}

function checkItem(item: Item, index: number, { dialect }: Call): void {
  const path = `input.${index}`;
  const prefix = ID_PREFIXES[item.type ?? "message"];
  if (item.id != null && !item.id.startsWith(prefix))
    refuse(`${path}.id: Expected an ID that begins with '${prefix}'.`);
  const instructs = "role" in item && (item.role === "system" || item.role === "developer");
  if (instructs && index > 0 && !dialect.laterSystemMessages)
    refuse(`${path}: system message must be at the beginning.`);
  for (const part of partsOf(item)) {
    if (part.type === "input_image") checkImageUrl(part.image_url, path);
    if (part.type === "input_file" && part.file_data && !part.filename) refuse(`${path}: 'filename' is required.`);
    if (part.type !== "input_text" && item.type === "function_call_output" && !dialect.mediaInToolResults) {
      refuse(`${path}: the output of a tool call must be text.`);
    }
  }
}

/** Nothing is stored here, as with `store: false`, so an item must bring its own content. */
function checkReasoning(item: Extract<Item, { type: "reasoning" }>, next: Item | undefined, { signer }: Call): void {
  if (!item.encrypted_content) {
    refuse(`Item with id '${item.id}' not found. Items are not persisted when \`store\` is set to false.`);
  }
  const id = signer.open(item.encrypted_content);
  if (!id?.startsWith("rs_") || id !== (item.id ?? id)) {
    refuse(`The encrypted content for item ${item.id} could not be verified.`);
  }
  if (!next || next.type === "function_call_output" || ("role" in next && next.role !== "assistant")) {
    refuse(`Item '${id}' of type 'reasoning' was provided without its required following item.`);
  }
}
