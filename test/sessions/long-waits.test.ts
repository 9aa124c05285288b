import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { engineNameSchema } from "../../src/contracts/sessions.ts";
import { byTag, calls, collect, lastRequest, next, ofType, runs, startWorld } from "../support/host.ts";
import { agentsOf, procFolder } from "../support/processes.ts";
import { need } from "../support/requirements.ts";

const script = byTag({
  touch: [runs("echo ran >> log.txt")],
  edit: [
    calls("Read", { file_path: "log.txt" }),
    calls("Edit", { file_path: "log.txt", old_string: "a", new_string: "b", replace_all: true }),
  ],
  helper: [calls("Agent", { description: "Helps", prompt: "#touch", subagent_type: "general-purpose" })],
});
const local = { origin: "local" } as const;
const allow = { behavior: "allow" } as const;

async function setUp(engine, sessions = {}) {
  const world = await startWorld(script, { sessions });
  const host = await world.openHost();
  host.dialogs.attend();
  const session = await host.sessions.create({ engine, cwd: world.project });
  const file = join(world.project, "log.txt");
  return { world, host, session, file, log: () => (existsSync(file) ? readFileSync(file, "utf8") : "") };
}

describe.each(engineNameSchema.options)("%s", (engine) => {
  test("only a person's dialog has no deadline, after a restart too, unless the user sets one", async () => {
    const { world, host, session } = await setUp(engine);
    const deadlineOf = async (own, options) => {
      const { deadline } = await next(own.send("#touch", options), "permission_request");
      await own.interrupt();
      return deadline && Math.round((deadline - Date.now()) / 60_000);
    };
    expect(await deadlineOf(session, {})).toBe(5);
    expect(await deadlineOf(session, { origin: "remote", fromPerson: true })).toBe(null);
    await next(session.send("#touch", local), "permission_request");
    await host.close();
    const again = await world.openHost();
    again.dialogs.attend();
    await again.sessions.open(session.id);
    expect(await again.dialogs.list()).toMatchObject([{ deadline: null }]);
    expect(await deadlineOf((await setUp(engine, { dialogTimeout: 600 })).session, local)).toBe(10);
  });

  test("an approval of a change to a file that has changed since is asked for again", async () => {
    const { host, session, file, log } = await setUp(engine);
    writeFileSync(file, "a\n");
    const turn = session.send("#edit", local);
    const first = await next(turn, "permission_request");
    writeFileSync(file, "a\nbanana\n");
    await host.dialogs.respondPermission(first.requestId, allow);
    const second = await next(session.events({ after: first.seq }), "permission_request");
    expect(second.diff).toContain("+bbnbnb");
    await host.dialogs.respondPermission(second.requestId, { behavior: "deny" });
    await turn.result();
    expect(log()).toBe("a\nbanana\n");
  });

  test("a program is asked again too, and nothing is written to a file that keeps changing", async () => {
    const { world, session, file, log } = await setUp(engine);
    writeFileSync(file, "a\n");
    const host = await world.openHost({ onPermission: () => writeFileSync(file, "a\n", { flag: "a" }) ?? true });
    await (await host.sessions.get(session.id)).send("#edit").result();
    expect(log()).toBe("a\n".repeat(4));
    expect(world.provider.requests.at(-1).toolResults.at(-1).text).toContain("changed each time");
  });
});

test("a long wait frees the subprocess, and the answer goes on in the same turn", async (context) => {
  need(context, procFolder, "Linux's /proc");
  const { world, host, session, log } = await setUp("claude-sdk", { idleTimeout: 0.2 });
  const afterWait = async (text, answer) => {
    const turn = session.send(text, local);
    const request = await next(turn, "permission_request");
    await expect.poll(agentsOf).toEqual([]);
    expect(await session.info()).toMatchObject({ status: "waiting" });
    await answer(request);
    return collect(turn);
  };
  const events = await afterWait("#touch", ({ requestId }) => host.dialogs.respondPermission(requestId, allow));
  expect(events.at(-1)).toMatchObject({ ok: true, text: "Done." });
  expect(ofType(events, "tool_result")).toMatchObject([
    { toolUseId: ofType(events, "tool_call")[0].toolUseId, isError: false },
  ]);
  expect(log()).toBe("ran\n");

  const stopped = await afterWait("#touch", () => session.interrupt());
  expect(stopped.at(-1)).toMatchObject({ outcome: "interrupted" });
  expect(await host.dialogs.list()).toEqual([]);

  await afterWait("#touch", ({ requestId }) =>
    host.dialogs.respondPermission(requestId, { behavior: "deny", message: "Too late." }),
  );
  expect(lastRequest(world).userText).toContain("Too late.");
  expect(log()).toBe("ran\n");
});

test("a subagent keeps its subprocess through a long wait", async (context) => {
  need(context, procFolder, "Linux's /proc");
  const { host, session, log } = await setUp("claude-sdk", { idleTimeout: 0.1 });
  const turn = session.send("#helper", local);
  const { requestId } = await next(turn, "permission_request");
  await sleep(500);
  expect(agentsOf()).toHaveLength(1);
  await host.dialogs.respondPermission(requestId, allow);
  expect(await turn.result()).toMatchObject({ ok: true });
  expect(log()).toBe("ran\n");
});
