import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { Script } from "../../src/testing/index.ts";
import { byTag, calls, collect, lastRequest, ofType, startWorld } from "../support/host.ts";

const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==",
  "base64",
);
const picture = (id: number) => Buffer.concat([PNG, Buffer.from([id])]);
const refuse = (message: string) => ({ error: "invalid_request", message }) as const;
const MANY_TOOLS = `
  const tools = Array.from({ length: 140 }, (_, n) => ({ name: "t" + n, inputSchema: { type: "object" } }));
  const result = { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "m", version: "1" }, tools };
  require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const { id } = JSON.parse(line);
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
  });`;

describe.for(["light", "claude-sdk"] as const)("on %s", (engine) => {
  async function run(script: Script, settings = {}) {
    const world = await startWorld(script, settings);
    // Deferred, any number of tools would fit.
    world.writeConfig({ ...world.config, providers: { mock: { ...world.config.providers.mock, deferTools: false } } });
    for (const id of [0, 1, 2, 3]) writeFileSync(join(world.project, `${id}.png`), picture(id));
    const host = await world.openHost({ onPermission: () => true });
    const session = await host.sessions.create({ cwd: world.project, engine });
    const events = await collect(session.send("#go"));
    expect(events.at(-1)).toMatchObject({ type: "result", ok: true, text: "Done." });
    return { last: lastRequest(world), notices: ofType(events, "notice").map(({ code }) => code) };
  }

  test("a turn outlives a refused image, a limit on images and half an emoji", async () => {
    const shown = (body: object) =>
      [0, 1, 2, 3].filter((id) => JSON.stringify(body).includes(picture(id).toString("base64")));
    const plan = byTag({
      go: [0, 1, 2, 3].map((id) => ({ text: "On it \ud83d", ...calls("Read", { file_path: `${id}.png` }) })),
    });
    const { last, notices } = await run((request, signal) => {
      if (JSON.stringify(request.body).includes("\\ud83d")) return refuse("no low surrogate in string");
      if (shown(request.body).length > 2) return refuse("At most 2 image(s) may be provided in one prompt.");
      if (shown(request.body).includes(1))
        return refuse("The image data you provided does not represent a valid image.");
      return plan(request, signal);
    });
    expect(shown(last.body)).toEqual([2, 3]);
    expect(notices).toEqual(["image_refused", "model_limit"]);
  });

  test("140 tools are fitted to the limit, a refused field goes, and a cut prompt is told", async () => {
    const many = { command: "node", args: ["-e", MANY_TOOLS], startupTimeout: 100 };
    const { last, notices } = await run(
      ({ body }) => {
        if (body.stream_options) return refuse("Unrecognized request argument supplied: stream_options");
        const usage = { prompt_tokens: 512, completion_tokens: 1 };
        const choices = [{ index: 0, delta: { content: "Done." }, finish_reason: "stop" }];
        return { chunks: [`data: ${JSON.stringify({ choices, usage })}\n\ndata: [DONE]\n\n`] };
      },
      { mcpServers: { many } },
    );
    expect(last.tools).toHaveLength(128);
    expect(last.tools).toEqual(expect.arrayContaining(["Bash", "Edit", "Read", "mcp__many__t0"]));
    expect(notices.sort()).toEqual(["field_refused", "model_limit", "prompt_truncated"]);
  });
});
