// On the SDK engine, a corrected edit is a second call that the route makes in the model's name.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { byTag, calls, collect, ofType, runs, startWorld } from "../support/host.ts";
import { writeFiles } from "../support/sandbox.ts";

const TEXT = "a:\n\tone\nb:\n\ttwo\n";
const READ = { thinking: "Look first.", ...calls("Read", { file_path: "a.txt" }) };
const edit = (word: string) =>
  calls("Edit", { file_path: "a.txt", old_string: `    ${word}`, new_string: `    ${word.toUpperCase()}` });
const together = (...replies) => ({ thinking: "All at once.", toolCalls: replies.flatMap((each) => each.toolCalls) });

async function fix(plans: Parameters<typeof byTag>[0], format = "openai-chat", model = "big") {
  const world = await startWorld(byTag(plans));
  const models = { [model]: { contextWindow: 200_000 } };
  const mock = { ...world.config.providers.mock, format, baseUrl: world.provider.baseUrl(format), models };
  world.writeConfig({ ...world.config, providers: { mock } });
  writeFiles(world.project, { "a.txt": TEXT });
  const host = await world.openHost({ onPermission: () => true });
  const session = await host.sessions.create({ cwd: world.project, model: `mock/${model}` });
  const events = await collect(session.send("#fix"));
  const told = world.provider.requests.some(({ body }) => JSON.stringify(body).includes("indented with tabs"));
  expect([world.provider.rejections, ofType(events, "result")[0].ok]).toEqual([[], true]);
  return { text: readFileSync(join(world.project, "a.txt"), "utf8"), told };
}

test.for([
  ["anthropic", "claude-sonnet-4-6"],
  ["gemini", "gemini-3-pro"],
  ["openai-responses", "gpt-5"],
])("two edits of one reply are corrected, in a history that %s accepts", async ([format, model]) => {
  expect(await fix({ fix: [READ, together(edit("one"), edit("two"))] }, format, model)).toEqual({
    text: "a:\n\tONE\nb:\n\tTWO\n",
    told: false,
  });
});

test("an edit is not made after a command that was meant to follow it", async () => {
  expect(await fix({ fix: [READ, together(edit("one"), runs("true"))] })).toEqual({ text: TEXT, told: true });
});

test("a subagent gets the true lines, and its edit is not made by the main agent", async () => {
  const delegate = calls("Agent", { description: "Helps", prompt: "#help", subagent_type: "general-purpose" });
  expect(await fix({ fix: [delegate], help: [READ, edit("one")] })).toEqual({ text: TEXT, told: true });
});
