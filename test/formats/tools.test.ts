import { describe, expect, test } from "vitest";
import { startLlama } from "../support/llama.ts";
import {
  assistant,
  call,
  callChunk,
  chatModel,
  chunk,
  claudeModel,
  post,
  readAll,
  result,
  send,
  tool,
  translate,
  user,
  vendorModel,
} from "./harness.ts";

const parameters = ({ sent }) => sent.tools[0].function.parameters;
const withSchema = (input_schema) => ({ tools: [{ name: "Tool", input_schema }] });
const withProperties = (properties) => ({ tools: [tool("Tool", properties)] });

describe("schemas", () => {
  test.each(["^\\p{Cc}$", "[\\P{L}]", "(?<name>a)\\k<name>", "\\u{1F600}", "[^]", "\\cA", "(?<=a+)b", "[\\w-.]"])(
    "schema-regex: %s is removed",
    async (pattern) => {
      const exchange = await send(
        withProperties({ a: { type: "array", items: { type: "string", pattern } } }),
        chatModel(),
      );
      expect(parameters(exchange).properties.a.items).toEqual({ type: "string" });
      expect(exchange.lost).toEqual(["schema keyword pattern"]);
    },
  );

  test.each(["^[a-z\\d_-]+$", "^\\\\p$", "^(?!x)\\w+\\b", "^[\\w-]+$"])("schema-regex: %s stays", (pattern) => {
    expect(parameters(translate(withProperties({ a: { pattern } }), chatModel())).properties.a).toEqual({ pattern });
  });

  test("schema-walk: property names and data are never taken for keywords", () => {
    const data = { pattern: "\\p{L}", maxLength: 5, $schema: "x" };
    const properties = JSON.parse('{"__proto__":{"type":"string"}}');
    Object.assign(properties, { pattern: { type: "string" }, maxLength: { const: data, default: data, enum: [data] } });
    const model = chatModel({ quirks: { schemaDialect: "grammar" } });
    const nested = (more) => ({ properties: { type: "object", properties, ...more } });
    const { properties: fitted } = parameters(translate(withProperties(nested({ maxLength: 1 })), model));
    expect(JSON.stringify(fitted)).toBe(JSON.stringify(nested()));
  });

  const long = { type: "string", minLength: 1, maxLength: 524_288, pattern: "(?!a)b" };

  test("schema-grammar: length bounds go", async () => {
    const exchange = await send(withProperties({ long }), chatModel({ quirks: { schemaDialect: "grammar" } }), "local");
    expect(parameters(exchange).properties.long).toEqual({ type: "string" });
  });

  test("schema-grammar: llama.cpp takes the result and calls the tool, in both formats", async (context) => {
    const llama = await startLlama(context, { contextSize: 4096 });
    const quirks = { schemaDialect: "grammar" };
    const tools = [tool("Write", { file_path: long, content: long })];
    for (const model of [
      chatModel({ quirks, provider: { baseUrl: llama.baseUrl } }),
      vendorModel({ quirks, provider: { baseUrl: llama.url } }),
    ]) {
      const { message } = await post(translate({ tools, max_tokens: 100 }, model));
      expect(message.content).toMatchObject([{ name: "Write", input: { file_path: "hello.txt", content: "hello" } }]);
      const messages = [user("Hello"), assistant(...message.content), user(result(message.content[0].id))];
      const done = await post(translate({ tools, messages, max_tokens: 100 }, model));
      expect(done.message).toMatchObject({ content: [{ text: "Done." }], stop_reason: "end_turn" });
    }
    expect(llama.log()).not.toMatch(/grammar.*(error|fail)|(error|fail).*grammar/i);
  });

  test("schema-moonshot: types move into branches and references are inlined", async () => {
    const schema = {
      type: "object",
      properties: {
        either: { type: "string", anyOf: [{ enum: ["a"] }, { type: "null" }] },
        named: { $ref: "#/definitions/node", description: "Mine" },
        same: { $ref: "#/properties/either" },
      },
      definitions: { node: { type: "object", properties: { next: { $ref: "#/definitions/node" } } } },
    };
    const either = { anyOf: [{ type: "string", enum: ["a"] }, { type: "null" }] };
    const exchange = await send(withSchema(schema), chatModel({ quirks: { schemaDialect: "inlined" } }), "moonshot");
    expect(parameters(exchange)).toEqual({
      type: "object",
      properties: {
        either,
        named: { type: "object", description: "Mine", properties: { next: { type: "object" } } },
        same: either,
      },
    });
  });

  test("references that multiply are refused", () => {
    const level = (n) => ({ anyOf: Array(10).fill({ $ref: `#/$defs/${n + 1}` }) });
    const schema = {
      type: "object",
      properties: { a: level(-1) },
      $defs: { ...Array.from({ length: 12 }, (_, n) => level(n)) },
    };
    expect(() => translate(withSchema(schema), chatModel({ quirks: { schemaDialect: "inlined" } }))).toThrow(/expands/);
  });

  test("choices at the top become one object, and arrays say what they hold", async () => {
    const branch = (kind, more) => ({ properties: { kind: { const: kind }, ...more }, required: ["kind"] });
    const request = withSchema({ oneOf: [branch("a", { list: { type: "array" } }), branch("b")] });
    expect(parameters(await send(request, chatModel())).properties).toEqual({
      kind: { anyOf: [{ const: "a" }, { const: "b" }] },
      list: { type: "array", items: {} },
    });
    expect((await send(request, claudeModel())).sent.tools[0].input_schema.type).toBe("object");
  });

  test("a reference at the top is resolved", async () => {
    const node = { type: "object", properties: { a: { type: "string" } }, required: ["a"] };
    expect(parameters(await send(withSchema({ $ref: "#/$defs/node", $defs: { node } }), chatModel()))).toMatchObject(
      node,
    );
  });

  test("strict-default: a Chat tool is strict only if the client asks and the schema allows", () => {
    const closed = { type: "object", properties: {}, additionalProperties: false };
    const tools = [
      { name: "a", input_schema: closed },
      { name: "b", input_schema: closed, strict: true },
      tool("c", {}, { strict: true }),
    ];
    expect(translate({ tools }, chatModel()).sent.tools.map((each) => each.function.strict)).toEqual([
      undefined,
      true,
      undefined,
    ]);
  });
});

describe("names and ids", () => {
  test.each([`mcp__${"s".repeat(60)}__search`, "files.read/all", "1st"])(
    "name-length: %s goes there and back",
    async (name) => {
      const request = {
        tools: [tool(name), tool(`${name.slice(0, 25)}_${name.slice(26)}x`)],
        tool_choice: { type: "tool", name },
        messages: [user("Go"), assistant(call("a", name)), user(result("a"))],
      };
      const exchange = await send(request, chatModel());
      const short = exchange.sent.tools[0].function.name;
      expect(short).toMatch(/^[A-Za-z_][\w-]{0,63}$/);
      expect([exchange.sent.tool_choice.function.name, exchange.sent.messages[1].tool_calls[0].function.name]).toEqual([
        short,
        short,
      ]);
      expect(readAll(exchange, [callChunk(0, "c", short, "{}"), chunk({}, "stop")]).message.content[0].name).toBe(name);
    },
  );

  test.each([
    ["nine-characters", /^[A-Za-z0-9]{9}$/],
    ["plain", /^[\w-]{1,40}$/],
    ["function-indexed", /^functions\.Read:[01]$/],
  ])("id-format: %s, the same for call and result and on every request", (callIds, form) => {
    const ids = [`toolu_${"x".repeat(60)}`, "odd.id:1"];
    const messages = [user("Go"), assistant(...ids.map((id) => call(id))), user(...ids.map((id) => result(id)))];
    const [first, again] = [0, 1].map(() => translate({ messages }, chatModel({ quirks: { callIds } })).sent.messages);
    const sent = first[1].tool_calls.map(({ id }) => id);
    expect(sent).toEqual([expect.stringMatching(form), expect.stringMatching(form)]);
    expect(new Set(sent).size).toBe(2);
    expect(first.slice(2).map(({ tool_call_id }) => tool_call_id)).toEqual(sent);
    expect(again).toEqual(first);
  });

  test("id-repeat: the client gets unique ids, and the provider its own back", () => {
    const messages = [user("Go")];
    const replies = [0, 1].map(() => {
      const pieces = [callChunk(0, "functions.Bash:0", "Bash", "{}"), chunk({}, "tool_calls")];
      const { message } = readAll(translate({ messages }, chatModel()), pieces);
      messages.push(assistant(...message.content), user(result(message.content[0].id)));
      return message;
    });
    const ids = replies.flatMap(({ id, content }) => [id, content[0].id]);
    expect(new Set(ids).size).toBe(4);
    for (const id of ids) expect(id).toMatch(/^[\w-]+$/);
    const resultIds = (model) =>
      translate({ messages }, model).sent.messages.flatMap((each) => each.tool_call_id ?? []);
    expect(resultIds(chatModel())).toEqual(["functions.Bash:0", "functions.Bash:0"]);
    expect(resultIds(chatModel({ id: "another" })).join()).toMatch(/^call_\w+,call_\w+$/);
  });
});

describe("Anthropic's own tools", () => {
  const deferred = {
    tools: [
      tool("ToolSearch"),
      tool("Notes", {}, { defer_loading: true }),
      tool("DeferredToolPlaceholder", {}, { defer_loading: true }),
    ],
    messages: [
      user("Go"),
      assistant(call("a", "ToolSearch")),
      user(result("a", [{ type: "tool_reference", tool_name: "Notes" }])),
    ],
  };

  test("deferred-tools: a reference becomes text and its tool is offered", async () => {
    const { sent } = await send(deferred, chatModel());
    expect(sent.tools.map((each) => each.function.name)).toEqual(["ToolSearch", "Notes"]);
    expect(sent.messages[2].content).toBe("The tool Notes is now available.");
    expect((await send(deferred, vendorModel(), "anthropic-compatible")).sent.tools).toHaveLength(2);
    expect((await send(deferred, claudeModel())).sent).toMatchObject(deferred);
  });

  test("hosted-search: is relayed where it runs, and fails clearly elsewhere", () => {
    const tools = [{ type: "web_search_20250305", name: "web_search", max_uses: 8 }];
    expect(translate({ tools }, vendorModel({ webSearch: true })).sent.tools).toEqual(tools);
    for (const model of [chatModel(), vendorModel()]) {
      expect(() => translate({ tools }, model)).toThrow(
        expect.objectContaining({
          code: "invalid_input",
          problem: "vendor/model cannot run the hosted web search tool",
        }),
      );
    }
  });

  test("another hosted tool is dropped, unless the request forces it", () => {
    const tools = [{ type: "advisor_20260301", name: "advisor" }];
    const { sent, lost } = translate({ tools, tool_choice: { type: "auto" } }, chatModel());
    expect([sent.tools, sent.tool_choice, lost]).toEqual([undefined, undefined, ["advisor_20260301 tool"]]);
    expect(() => translate({ tools, tool_choice: { type: "tool", name: "advisor" } }, chatModel())).toThrow(
      /not offered/,
    );
  });
});
