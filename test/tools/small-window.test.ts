import { estimateTokenCount } from "tokenx";
import { expect, test } from "vitest";
import { ofType } from "../support/host.ts";
import { writeFiles } from "../support/sandbox.ts";
import { everything, invoke, meta, startToolWorld } from "./support.ts";

test("in an 8K window the user's servers and the built-ins are toolkits, and the prompt stays under 2,000 tokens", async () => {
  const world = await startToolWorld({
    mcpServers: { ref: { command: "node", args: [everything], startupTimeout: 100 } },
    search: { provider: "searxng", baseUrl: "http://searxng.invalid" },
  });
  const mock = { ...world.config.providers.mock, models: { big: { contextWindow: 8192, maxOutput: 1024 } } };
  world.writeConfig({ ...world.config, providers: { mock } });
  writeFiles(world.project, { "notes.txt": "Notes" });
  const { session } = await world.open({}, { engine: "light" });
  const { texts, dialogs, events } = await world.turn(
    session,
    meta("list_toolkits"),
    invoke("ref", "get-sum", { a: 1, b: 2 }),
    invoke("roundhouse-present", "present", { path: "notes.txt" }),
    invoke("roundhouse-present", "present", {}),
    meta("read_toolkit_reference", { toolkit: "ref", reference: "gzip-file-as-resource" }),
  );
  expect(texts[0]).toMatch(/^ref: echo, /m);
  expect(texts[1]).toBe("The sum of 1 and 2 is 3.");
  expect(dialogs).toMatchObject([{ toolName: "mcp__ref__get-sum", input: { a: 1, b: 2 } }]);
  expect(ofType(events, "file_presented")).toMatchObject([{ name: "notes.txt" }]);
  expect(texts[3]).toContain("The schema is");
  expect(texts[4]).toMatch(/^Compresses.{200,}\n\n\{.*"properties"/);
  expect(estimateTokenCount(JSON.stringify(world.provider.requests[0].body))).toBeLessThan(2000);
});
