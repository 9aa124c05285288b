import { expect, test } from "vitest";
import { z } from "zod";
import { defineFunction } from "../../src/index.ts";
import { call, everything, invoke, startToolWorld } from "./support.ts";

const mirror = {
  name: "mirror",
  description: "Reflects.",
  index: "",
  functions: [
    defineFunction({
      name: "reflect",
      description: "Give the arguments back.",
      input: z.object({ list: z.array(z.object({ n: z.number() })) }),
      needsPermission: false,
      run: async (input) => JSON.stringify(input),
    }),
  ],
};

test.for(["gemini", "openai-responses", "anthropic"] as const)(
  "the %s format takes every tool's schema",
  async (format) => {
    const world = await startToolWorld({
      mcpServers: { "1st ref": { command: "node", args: [everything], startupTimeout: 100 } },
    });
    const mock = { ...world.config.providers.mock, format, baseUrl: world.provider.baseUrl(format) };
    world.writeConfig({ ...world.config, providers: { mock } });
    const { session } = await world.open({ toolkits: [mirror] });
    const { texts } = await world.turn(
      session,
      invoke("mirror", "reflect", { list: [{ n: 1 }] }),
      call("1st_ref", "get-sum", { a: 1, b: 1 }),
    );
    expect(texts).toEqual(['{"list":[{"n":1}]}', "The sum of 1 and 1 is 2."]);
    expect(world.provider.requests.at(-1)?.format).toBe(format);
  },
);
