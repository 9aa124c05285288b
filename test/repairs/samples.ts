import { chatModel, chunk, readAll, tool, translate } from "../formats/harness.ts";

const string = { type: "string" };
const required = (name, properties, names) => ({
  name,
  input_schema: { type: "object", properties, required: names, additionalProperties: false },
});
export const TOOLS = [
  required("Bash", { command: string, timeout: { type: "number" }, quiet: { type: "boolean" } }, ["command"]),
  required("Write", { file_path: string, content: string }, ["file_path", "content"]),
  tool("Status"),
];
export const ARGS = '{"command":"ls"}';
export const LS = { name: "Bash", input: { command: "ls" } };

const each = (input, write) =>
  Object.entries(input)
    .map(([key, value]) => write(key, typeof value === "string" ? value : JSON.stringify(value), typeof value))
    .join("");
const json = JSON.stringify;
const dsml = (bars, section) => (name, input) =>
  `<${bars}${section}>\n<${bars}invoke name="${name}">\n${each(input, (key, value, type) => `<${bars}parameter name="${key}" string="${type === "string"}">${value}</${bars}parameter>\n`)}</${bars}invoke>\n</${bars}${section}>`;
const invoke = (name, input) =>
  `<invoke name="${name}">\n${each(input, (key, value) => `<parameter name="${key}">${value}</parameter>\n`)}</invoke>`;
const qwen = (name, input) =>
  `<function=${name}>\n${each(input, (key, value) => `<parameter=${key}>\n${value}\n</parameter>\n`)}</function>`;
const M = "]<]minimax[>[";

/** How each family, and each of its variants, writes a call. */
export const WRITERS: Record<string, (name: string, input: object) => string> = {
  qwen: (name, input) => `<tool_call>\n${qwen(name, input)}\n</tool_call>`,
  "qwen without its first tag": (name, input) => `${qwen(name, input)}\n</tool_call>`,
  seed: (name, input) => `<seed:tool_call>\n${qwen(name, input)}\n</seed:tool_call>`,
  hermes: (name, input) => `<tool_call>\n${json({ name, arguments: input })}\n</tool_call>`,
  "hermes with encoded arguments": (name, input) => `<tool_call>${json({ arguments: json(input), name })}</tool_call>`,
  nemotron: (name, input) => `<TOOLCALL>${json([{ name, arguments: input }])}</TOOLCALL>`,
  llama: (name, input) => `<|python_tag|>${json({ name, parameters: input }, null, 1)}<|eom_id|>`,
  functionary: (name, input) => `<function=${name}>${json(input)}</function>`,
  "dsml 3.2": dsml("｜DSML｜", "function_calls"),
  "dsml 4": dsml("｜DSML｜", "tool_calls"),
  "dsml 4.1": dsml("｜DSML｜ ", "calls"),
  "dsml with doubled bars": dsml("｜｜DSML｜｜", "tool_calls"),
  "deepseek 3": (name, input) =>
    `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>${name}\n\`\`\`json\n${json(input)}\n\`\`\`<｜tool▁call▁end｜><｜tool▁calls▁end｜>`,
  "deepseek 3.1": (name, input) =>
    `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>${name}<｜tool▁sep｜>${json(input)}<｜tool▁call▁end｜><｜tool▁calls▁end｜>`,
  "kimi 2": (name, input) =>
    `<|tool_calls_section_begin|> <|tool_call_begin|> functions.${name}:0 <|tool_call_argument_begin|> ${json(input)} <|tool_call_end|> <|tool_calls_section_end|>`,
  "kimi 3": (name, input) =>
    `<|open|>tools<|sep|><|open|>call tool="${name}" index="1"<|sep|>${each(input, (key, value, type) => `<|open|>argument key="${key}" type="${type}"<|sep|>${value}<|close|>argument<|sep|>`)}<|close|>call<|sep|><|close|>tools<|sep|>`,
  "glm 4.5": (name, input) =>
    `<tool_call>${name}\n${each(input, (key, value) => `<arg_key>${key}</arg_key>\n<arg_value>${value}</arg_value>\n`)}</tool_call>`,
  "glm 4.7": (name, input) =>
    `<tool_call>${name}${each(input, (key, value) => `<arg_key>${key}</arg_key><arg_value>${value}</arg_value>`)}</tool_call>`,
  invoke,
  "minimax 2": (name, input) => `<minimax:tool_call>\n${invoke(name, input)}\n</minimax:tool_call>`,
  "minimax 3": (name, input) =>
    `${M}<tool_call>\n${M}<invoke name="${name}">${each(input, (key, value) => `${M}<${key}>${value}${M}</${key}>`)}${M}</invoke>\n${M}</tool_call>`,
  mistral: (name, input) => `[TOOL_CALLS]${name}[ARGS]${json(input)}`,
  "mistral with an id": (name, input) => `[TOOL_CALLS]${name}[CALL_ID]a1b2c3d4e[ARGS]${json(input)}`,
  "mistral without its second tag": (name, input) => `[TOOL_CALLS]${name}${json(input)}`,
  "mistral as a list": (name, input) => `[TOOL_CALLS] ${json([{ name, arguments: input }])}`,
  gemma: (name, input) =>
    `<|tool_call>call:${name}{${each(input, (key, value, type) => `${key}:${type === "string" ? `<|"|>${value}<|"|>` : value},`).slice(0, -1)}}<tool_call|>`,
  harmony: (name, input) =>
    `<|channel|>commentary to=functions.${name} <|constrain|>json<|message|>${json(input)}<|call|>`,
  "harmony with the recipient first": (name, input) =>
    `<|start|>assistant to=functions.${name}<|channel|>commentary json<|message|>${json(input)}`,
};

export const says = (...pieces: string[]) => pieces.map((content) => chunk({ content }));
export const ends = (reason = "stop") => chunk({}, reason);

/** A reader of replies to one request, which gives each as a client sees it. */
export function replyReader(fields = {}, model = chatModel(), options = {}) {
  const exchange = translate({ tools: TOOLS, stream: true, ...fields }, model);
  return (chunks: (string | Buffer)[]) => {
    const { message, failure, reader } = readAll({ readReply: () => exchange.readReply(options) }, chunks);
    const content = (message?.content ?? []) as { type: string; [field: string]: unknown }[];
    return {
      text: content.map((block) => block.text ?? "").join(""),
      thinking: content.map((block) => block.thinking ?? "").join(""),
      calls: content.flatMap(({ type, name, input }) => (type === "tool_use" ? { name, input } : [])),
      stop: message?.stop_reason,
      mistake: failure?.mistake?.kind ?? failure?.message,
      repairs: reader.repairs.map(({ kind }) => kind),
    };
  };
}
