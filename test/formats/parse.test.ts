import { describe, expect, test } from "vitest";
import { parseMessagesRequest } from "../../src/gateway/formats/request.ts";
import { estimateInputTokens, roughInputTokens } from "../../src/gateway/formats/token-estimate.ts";
import { assistant, call, image, result, text, tool, user } from "./harness.ts";

const valid = { model: "m", messages: [user("Hi")] };
const parse = (body) =>
  parseMessagesRequest(Buffer.from(typeof body === "string" ? body : JSON.stringify({ ...valid, ...body })));

describe("parseMessagesRequest", () => {
  test.each([
    ['{"model":', "the body is not JSON"],
    ["[]", "the body must be a JSON object"],
    ["[".repeat(5_000_000), "nested more than 256 levels"],
    [{ model: 1 }, "model must be a string"],
    [{ messages: [] }, "messages must be"],
    [{ max_tokens: 0 }, "max_tokens must be a positive whole number"],
    [{ messages: [null] }, "messages.0 must be an object"],
    [{ messages: [{ role: "tool", content: "" }] }, "messages.0.role"],
    [{ messages: [{ role: "user" }] }, "messages.0.content must be"],
    [
      { messages: [user("a", result("b", [{ type: "text" }]))] },
      "messages.0.content.1.content.0.text must be a string",
    ],
    [{ messages: [assistant(call("a", "A", "{}"))] }, "messages.0.content.0.input must be an object"],
    [{ messages: [user({ type: "image", source: { type: "url" } })] }, "content.0.source.url must be a string"],
    [{ system: [image] }, "system.0.type must be text"],
    [{ tools: [{ name: "A" }] }, "tools.0.input_schema must be an object"],
    [{ tool_choice: { type: "tool" } }, "tool_choice.name must be a string"],
    [{ stop_sequences: [1] }, "stop_sequences must be a list of strings"],
    [{ output_config: { format: {} } }, "output_config.format.schema must be an object"],
  ])("names what is wrong (%#)", (body, problem) => {
    expect(() => parse(body)).toThrow(
      expect.objectContaining({ code: "invalid_input", problem: expect.stringContaining(problem) }),
    );
  });

  test("takes unknown fields and blocks, nulls, a BOM, and brackets inside strings", () => {
    const messages = [user(text("\\"), text(`"${"[{".repeat(300)}`), { type: "novel" })];
    expect(parse({ novel: 1, tools: null, system: null, messages })).toEqual({ ...valid, novel: 1, messages });
    expect(parse(`\ufeff${JSON.stringify(valid)}`)).toEqual(valid);
  });
});

describe.each([estimateInputTokens, roughInputTokens])("count-tokens: %o", (count) => {
  const words = "The quick brown fox jumps over the lazy dog. ".repeat(100);

  test.each([
    { system: words },
    { tools: [tool("A", {}, { description: words })] },
    { messages: [assistant(call("a", "A", { words }))] },
    { messages: [user(result("a", [text(words)]))] },
    { messages: [user({ type: "document", source: { type: "text", data: words } })] },
  ])("counts every part (%#)", (part) => {
    // The text is 1,000 tokens to OpenAI's tokenizers: ten for each sentence.
    expect(count(parse(part))).toBeGreaterThan(850);
    expect(count(parse(part))).toBeLessThan(1300);
  });

  test("does not take base64 for text", () => {
    const large = { ...image, source: { ...image.source, data: "A".repeat(4_000_000) } };
    const tokens = count(parse({ messages: [user(large, result("a", [large]))] }));
    expect(tokens).toBeGreaterThan(1000);
    expect(tokens).toBeLessThan(4000);
  });
});
