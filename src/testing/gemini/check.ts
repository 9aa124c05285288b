import { noRepeats, refuse } from "../refusal.ts";
import { checkSchema } from "../schema-rules.ts";
import type { Call } from "../wire.ts";
import type { Content, Part, Request } from "./shape.ts";

const SKIP_VALUES = ["skip_thought_signature_validator", "context_engineering_is_the_way_to_go"].flatMap((value) => [
  value,
  btoa(value),
]);

export function check(request: Request, model: string, call: Call): void {
  // Any other name, a made-up one included, is held to the rules of Gemini 3.
  const early = /^gemini-[12]\b/.test(model);
  checkTools(request);
  checkGeneration(request, early);
  checkPairs(request.contents);
  if (!early) checkCallsSigned(request.contents);
  for (const [index, { parts }] of request.contents.entries()) {
    for (const [place, part] of parts.entries()) checkPart(part, `contents[${index}].parts[${place}]`, early, call);
  }
}

function checkTools({ tools = [], toolConfig }: Request): void {
  const declarations = tools.flatMap((tool) => tool.functionDeclarations ?? []);
  const names = declarations.map(({ name }) => name);
  noRepeats(names, "Function names");
  for (const { name, parameters, parametersJsonSchema } of declarations) {
    if (parameters && parametersJsonSchema) refuse(`${name}: set parameters or parametersJsonSchema, not both.`);
    checkSchema(parameters, ["openapi", "array-items"], `function '${name}'`);
  }
  if (!toolConfig) return;
  const { mode, allowedFunctionNames: allowed = [] } = toolConfig.functionCallingConfig;
  if (names.length === 0) refuse("Function calling config is set without function_declarations.");
  if (allowed.length > 0 && mode !== "ANY" && mode !== "VALIDATED") {
    refuse("Please set allowed_function_names only when function calling mode is ANY.");
  }
  if (allowed.some((name) => !names.includes(name))) refuse("allowed_function_names must be declared functions.");
}

function checkGeneration({ generationConfig = {}, tools }: Request, early: boolean): void {
  const { thinkingConfig: thinking, responseSchema, responseJsonSchema, responseMimeType } = generationConfig;
  if (thinking?.thinkingLevel && early) refuse("Thinking level is not supported for this model.");
  if (thinking?.thinkingLevel && thinking.thinkingBudget !== undefined) {
    refuse("You can only set only one of thinking budget and thinking level.");
  }
  if ((responseSchema || responseJsonSchema) && responseMimeType !== "application/json") {
    refuse("A response schema needs the response mime type 'application/json'.");
  }
  if (early && tools && responseMimeType === "application/json") {
    refuse("Function calling with a response mime type: 'application/json' is unsupported");
  }
  checkSchema(responseSchema, ["openapi", "array-items"], "generation_config.response_schema");
}

function checkPairs(contents: Content[]): void {
  for (let index = 0; index <= contents.length; index++) {
    const calls = contents[index - 1]?.parts.flatMap((part) => part.functionCall?.name ?? []) ?? [];
    const responses = contents[index]?.parts.flatMap((part) => part.functionResponse?.name ?? []) ?? [];
    if (calls.length > 0 && (contents[index - 1]?.role !== "model" || contents[index - 2]?.role !== "user")) {
      refuse("Please ensure that function call turn comes immediately after a user turn or a function response turn.");
    }
    if (calls.length === 0 && responses.length > 0) {
      refuse("Please ensure that function response turn comes immediately after a function call turn.");
    }
    if (calls.sort().join() !== responses.sort().join()) {
      refuse("Please ensure that the function response parts match the function call parts of the function call turn.");
    }
  }
}

/** Only the current turn is checked: what follows the last thing that the user said. */
function checkCallsSigned(contents: Content[]): void {
  const start = contents.findLastIndex(
    ({ role, parts }) => role !== "model" && parts.every((part) => !part.functionResponse),
  );
  for (const { parts } of contents.slice(start + 1)) {
    const first = parts.find((part) => part.functionCall);
    if (first && !first.thoughtSignature) {
      refuse(`Function call \`${first.functionCall?.name}\` is missing a thought_signature in functionCall parts.`);
    }
  }
}

function checkPart(part: Part, path: string, early: boolean, { signer }: Call): void {
  const { thought: _, thoughtSignature: signature, ...data } = part;
  if (Object.keys(data).length !== 1)
    refuse(`${path}.data: required oneof field 'data' must have one initialized field`);
  if (part.text === "" && !signature)
    refuse(`${path}: Unable to submit request because it must have a text parameter.`);
  if (part.functionResponse?.parts && early) refuse("Multimodal function responses are not supported for this model.");
  if (signature && !SKIP_VALUES.includes(signature) && !signer.open(signature)?.startsWith("thought_")) {
    refuse(`${path}: Corrupted thought signature.`);
  }
}
