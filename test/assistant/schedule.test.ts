import { expect, onTestFinished, test, vi } from "vitest";
import { firstRun, nextRun } from "../../src/assistant/timing.ts";
import type { Host } from "../../src/wiring/host.ts";
import { byTag, calls, ofType, silence } from "../support/host.ts";
import { gate, inTurn, notified, pendingDialog, startAssistant, uses } from "./support.ts";

/** Moves the clock that the schedule reads. Timers and the store's own clock are left alone. */
function travelTo(time: string) {
  vi.useFakeTimers({ toFake: ["Date"], now: new Date(time) });
  onTestFinished(() => void vi.useRealTimers());
}

const iso = (at: number | null) => at && new Date(at).toISOString();
const next = async ({ assistant }: Host) => iso((await assistant.schedule.list())[0].nextRunAt);

test("times are read in the task's zone, across changes of the clocks", async () => {
  travelTo("2040-01-01T00:00Z");
  const first = async (when: object, zone = "Europe/Paris") => iso(await firstRun({ prompt: "x", ...when }, zone));
  expect(await first({ at: "2040-07-01T09:00" })).toBe("2040-07-01T07:00:00.000Z");
  expect(await first({ at: "2040-07-01 09:00" }, "Asia/Kolkata")).toBe("2040-07-01T03:30:00.000Z");
  expect(await first({ at: "2040-07-01T09:00:00-05:00" })).toBe("2040-07-01T14:00:00.000Z");
  expect(await first({ at: "2040-07-01T09:00Z" })).toBe("2040-07-01T09:00:00.000Z");
  expect(await first({ cron: "0 9 * * MON" })).toBe("2040-01-02T08:00:00.000Z");

  const after = async (time: string) =>
    iso(await nextRun({ cron: "30 2 * * *", timeZone: "Europe/Paris" }, Date.parse(time)));
  // 02:30 does not exist on 25 March, and comes twice on 28 October.
  expect(await after("2040-03-24T12:00Z")).toMatch(/^2040-03-25T01:/);
  const once = `${await after("2040-10-27T12:00Z")}`;
  expect(once).toMatch(/^2040-10-28/);
  expect(await after(once)).toBe("2040-10-29T01:30:00.000Z");
});

test.for([
  [{}, "exactly one of"],
  [{ at: "2099-01-01T09:00", cron: "* * * * *" }, "exactly one of"],
  [{ at: "tomorrow" }, "Write it as"],
  [{ at: "2001-01-01T09:00" }, "is not in the future\nIt is now"],
  [{ at: "2099-02-30T09:00" }, "is not a date and time"],
  [{ cron: "* * * * * *" }, "Give minute, hour"],
  [{ cron: "61 * * * *" }, "Give minute, hour"],
  [{ cron: "2099-01-01T09:00" }, "not a cron expression"],
  [{ cron: "0 0 30 2 *" }, "is not in the future"],
] as const)("%j is refused", async ([when, words]) => {
  await expect(firstRun({ prompt: "x", ...when }, "UTC")).rejects.toThrow(words);
});

test("missed runs happen once, runs never overlap, and a pause is not made up for", async () => {
  travelTo("2040-01-01T00:30Z");
  const slow = gate("Checked.");
  const { host, provider, children } = await startAssistant(byTag({ check: slow.script }));
  const { schedule } = host.assistant;
  const { taskId } = await schedule.add({ prompt: "#check", cron: "0 * * * *", timeZone: "UTC" });
  travelTo("2040-01-03T05:30Z");
  await host.assistant.start();
  await expect.poll(() => provider.requests).toHaveLength(1);
  expect(await next(host)).toBe("2040-01-03T06:00:00.000Z");

  travelTo("2040-01-03T08:30Z");
  await schedule.startDue();
  expect(await next(host)).toBe("2040-01-03T06:00:00.000Z");
  slow.open();
  await expect.poll(() => notified(host)).toHaveLength(2);
  expect([provider.requests.length, await next(host)]).toEqual([2, "2040-01-03T09:00:00.000Z"]);
  expect(await children()).toHaveLength(1);

  await schedule.pause(taskId, true);
  travelTo("2040-01-04T00:30Z");
  await schedule.startDue();
  await schedule.pause(taskId, false);
  expect([provider.requests.length, await next(host)]).toEqual([2, "2040-01-04T01:00:00.000Z"]);
});

test("a task has no wider mode than the assistant had when it was made, and a repeating one is asked for", async () => {
  const { ask, host, session } = await startAssistant(
    byTag({
      once: inTurn(uses("schedule.add", { prompt: "#write", inMinutes: 0.001 })),
      daily: inTurn(uses("schedule.add", { prompt: "Again", cron: "0 9 * * *" }), uses("schedule.list")),
      write: [calls("Write", { file_path: "a.txt", content: "x" })],
    }),
  );
  const turn = session.send("#daily");
  await host.dialogs.respondPermission((await pendingDialog(host)).requestId, { behavior: "deny" });
  expect((await turn.result()).text).toMatch(/denied[\s\S]*It is \w+ \d{4}-.*\.$/);

  await ask("#once");
  await session.update({ permissionMode: "bypassPermissions" });
  await host.assistant.start();
  expect(await pendingDialog(host)).toMatchObject({ toolName: "Write" });
});

test("a quiet task is heard from only when it notifies or fails", async () => {
  const { host } = await startAssistant(
    byTag({ alarm: [uses("notify.notify", { text: "Disk is full" })], broken: () => ({ error: "invalid_request" }) }),
  );
  for (const prompt of ["Fine", "#alarm", "#broken"])
    await host.assistant.schedule.add({ prompt, inMinutes: 0.001, quiet: true });
  await host.assistant.start();
  await expect
    .poll(async () => (await notified(host)).sort())
    .toEqual(["Disk is full", expect.stringMatching(/^Scheduled: #broken\n./)]);
});

test("a run lasts until the work that it handed on is back, however deep, and a quiet one stays quiet", async () => {
  travelTo("2040-01-01T00:30Z");
  const start = (prompt: string) => [uses("sessions.start", { prompt, engine: "light" })];
  const { host, children } = await startAssistant(
    byTag({ top: start("#middle"), middle: start("#slow"), slow: silence }),
    { assistant: { maxDepth: 3 } },
  );
  const { schedule } = host.assistant;
  const turns = async () => {
    const [run] = await children();
    return run ? ofType((await (await host.sessions.get(run.sessionId)).history()).events, "result").length : 0;
  };
  const { taskId } = await schedule.add({ prompt: "#top", cron: "0 * * * *", timeZone: "UTC", quiet: true });
  travelTo("2040-01-01T01:30Z");
  await host.assistant.start();
  await expect.poll(turns).toBe(2);
  // Results are passed on in order, so this one's comes after any of the run's.
  await schedule.add({ prompt: "Marker", inMinutes: 1 });
  travelTo("2040-01-01T02:30Z");
  await expect.poll(() => notified(host)).toEqual(["Scheduled: Marker\nDone."]);
  expect((await schedule.list()).find((task) => task.taskId === taskId)?.lastRunAt).toBe(
    Date.parse("2040-01-01T01:30Z"),
  );
});
