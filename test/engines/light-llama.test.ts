import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createHost } from "../../src/wiring/host.ts";
import { collect, ofType } from "../support/host.ts";
import { startLlama } from "../support/llama.ts";
import { createSandbox } from "../support/sandbox.ts";

test("the light engine creates hello.txt on a llama.cpp server with an 8K window", async (context) => {
  const llama = await startLlama(context, { contextSize: 8192 });
  const { home, env, project } = createSandbox();
  const config = { providers: { local: { preset: "llamacpp", baseUrl: llama.baseUrl } } };
  const host = await createHost({ home, env, config, onPermission: () => true });
  onTestFinished(() => host.close());
  const settings = { cwd: project, model: "local/tiny" };
  await expect(host.sessions.create(settings)).rejects.toThrow("--engine light");

  const session = await host.sessions.create({ ...settings, engine: "light" });
  const events = await collect(session.send("Create hello.txt"));
  expect(events.at(-1)).toMatchObject({ ok: true, text: "Done." });
  expect(readFileSync(join(project, "hello.txt"), "utf8")).toBe("hello");
  expect(ofType(events, "usage")).toMatchObject([{ contextWindow: 8192 }, { contextWindow: 8192 }]);
  expect(ofType(await collect(session.send("/compact")), "compaction")).toHaveLength(1);
});
