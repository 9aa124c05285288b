import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MessageChannel } from "node:worker_threads";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { parseInput } from "../../src/contracts/errors.ts";
import { receiveParts, sendInParts } from "../../src/sessions/transfer/parts.ts";
import { startWorld } from "../support/host.ts";

const times = <Item>(length: number, make: (n: number) => Item) => Array.from({ length }, (_, n) => make(n));

function exportOf(events: unknown[]): string {
  const session = { title: "Long", model: "chat/big", effort: null, engine: "light", planning: false };
  return JSON.stringify({
    format: "roundhouse-session",
    version: 1,
    session,
    events,
    checkpoints: {},
    transcripts: [],
  });
}

/** One turn that says `count` things. */
function longTurn(count: number): unknown[] {
  const tokens = { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 };
  return [
    { type: "user_message", messageId: "t", text: "Count", attachments: [], origin: "app" },
    { type: "turn_started", turnId: "t", cause: "message", model: "chat/big", permissionMode: "default" },
    ...times(count, (n) => ({ type: "text", text: `Number ${n}.` })),
    { type: "result", turnId: "t", ok: true, outcome: "completed", text: "", tokens, costUsd: 0, durationMs: 1 },
  ].map((event, index) => ({ ...event, sessionId: "old", at: 1, seq: index + 1 }));
}

test("a long session is imported, forked and exported whole, and overruns no reader of the host's events", async () => {
  const world = await startWorld([]);
  const { sessions } = await world.openHost();
  const heard = (async () => {
    let count = 0;
    for await (const { type } of sessions.events()) {
      if (type === "result") return count;
      if (type === "text") count++;
    }
  })();
  const imported = await sessions.import(exportOf(longTurn(2200)), { cwd: world.project });
  expect(await heard).toBe(2200);
  const fork = await imported.fork();
  const { events } = JSON.parse(await fork.export("json"));
  expect(events.slice(2, -1).map(({ text }) => text)).toEqual(times(2200, (n) => `Number ${n}.`));
  expect(await fork.export("markdown")).toContain("Number 2199.");

  const outcomes = await Promise.allSettled([fork.export("json"), fork.fork(), fork.delete()]);
  expect(outcomes.map(({ reason }) => reason?.code)).toEqual(["not_found", "not_found", undefined]);
  expect((await sessions.list()).map(({ sessionId }) => sessionId)).toEqual([imported.id]);
});

test("an export of two million empty events is refused at the first, while the event loop turns", async () => {
  const world = await startWorld([]);
  const { sessions } = await world.openHost();
  const file = exportOf(times(2_000_000, () => ({})));
  let turns = 0;
  const timer = setInterval(() => turns++, 1);
  const error = await sessions.import(file, { cwd: world.project }).catch((refusal) => refusal);
  clearInterval(timer);
  expect(error).toMatchObject({ code: "invalid_input", message: expect.stringContaining("events.0") });
  expect(error.message).not.toContain("events.1");
  expect(turns).toBeGreaterThan(2);
  expect(await sessions.list()).toEqual([]);
});

test("a large input is checked up to its first fault, and a small one has each named", () => {
  const look = vi.fn((value) => value);
  const schema = z.array(z.preprocess(look, z.string()));
  expect(() => parseInput(schema, times(100_000, Number), "list")).toThrow("Invalid list: 0:");
  expect(look).toHaveBeenCalledTimes(1);
  expect(() => parseInput(schema, [1, 2], "list")).toThrow(/0: .*1: /);
});

test("a large value crosses between threads in small parts, and arrives as it was", async () => {
  const { port1, port2 } = new MessageChannel();
  onTestFinished(() => port1.close());
  const posted = vi.spyOn(port1, "postMessage");
  const lines = (length: number) => times(length, (n) => ({ n, text: "x".repeat(1000) }));
  const odd = JSON.parse(`{"__proto__":${JSON.stringify(lines(1500))}}`);
  const value = { turns: [{ events: lines(2) }, { events: lines(3000) }, {}, {}], odd, marks: new Map([["a", "b"]]) };
  await sendInParts(port1, value);
  const arrived = await receiveParts(port2);
  expect(JSON.stringify(arrived)).toBe(JSON.stringify(value));
  expect(arrived.marks).toEqual(value.marks);
  expect(Math.max(...posted.mock.calls.map(([part]) => JSON.stringify(part).length))).toBeLessThan(1_100_000);
});

test("any file of a project can be completed, however long the list of them is", async () => {
  const world = await startWorld([]);
  const deep = times(4, (n) => String(n).repeat(200)).join("/");
  mkdirSync(join(world.project, deep), { recursive: true });
  // Over 2 MB of paths, all before the one that is wanted.
  for (const n of times(2600, Number)) writeFileSync(join(world.project, deep, `a-zebra.ts.${n}`), "");
  for (const name of ["zebra.ts", "zebra.ts.map"]) writeFileSync(join(world.project, name), "");
  const { projects } = await world.openHost();
  const best = await projects.files(world.project, "Zebra.ts");
  expect([best.length, ...best.slice(0, 2)]).toEqual([40, "zebra.ts", "zebra.ts.map"]);
  expect(await projects.files(world.project, ".2599")).toEqual([`${deep}/a-zebra.ts.2599`]);
  expect(await projects.files(world.project)).toHaveLength(2602);
});
