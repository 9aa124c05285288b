import { expect, test } from "vitest";
import { resolveEndpoint } from "../../src/providers/endpoint.ts";
import { PRESETS } from "../../src/providers/presets.ts";

test.each([
  ["/apps/anthropic", undefined, "anthropic", "/apps/anthropic"],
  ["/api/anthropic/", "zai", "anthropic", "/api/anthropic"],
  ["/anthropic/v1", "moonshot", "anthropic", "/anthropic"],
  ["/anthropic/v1/chat/completions", undefined, "openai-chat", "/anthropic/v1"],
  ["/anthropic/compatible", undefined, "openai-chat", "/anthropic/compatible/v1"],
  ["/not-anthropic", undefined, "openai-chat", "/not-anthropic/v1"],
])("a base URL that ends in %s, with the preset %s, speaks %s", (path, preset, format, base) => {
  const endpoint = resolveEndpoint({ baseUrl: `https://llm.example${path}` }, PRESETS.get(preset));
  expect(endpoint).toMatchObject({ format, baseUrl: `https://llm.example${base}` });
});

test("a format in the config outranks the end of the URL", () => {
  const config = { baseUrl: "https://llm.example/anthropic", format: "openai-chat" } as const;
  expect(resolveEndpoint(config)?.format).toBe("openai-chat");
});
