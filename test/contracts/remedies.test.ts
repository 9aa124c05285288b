import { expect, test } from "vitest";
import { RoundhouseError, toErrorInfo } from "../../src/contracts/errors.ts";
import { storedEventBodySchema } from "../../src/contracts/events.ts";
import { fromIpcMessage, toIpcMessage } from "../../src/contracts/ipc.ts";
import { notice, noticeText, type Remedies, remedyFrom } from "../../src/contracts/notices.ts";

const own: Remedies = { locked: ({ door }) => `Press "Open ${door}".` };
const details = { remedy: "Run `open`.", params: { door: "A" } };

test("a notice reads whole, and an interface can put its own remedy in", () => {
  const locked = notice("locked", "It is locked.", details);
  expect(storedEventBodySchema.parse(locked)).toEqual(locked);
  expect(locked.text).toBe("It is locked. Run `open`.");
  expect(noticeText(own, locked)).toBe('It is locked. Press "Open A".');
  expect(noticeText(own, { ...locked, code: "constructor" })).toBe(locked.text);
});

test("a notice and an error that were stored without parameters read as they did", () => {
  const old = { type: "notice", level: "warning", code: "locked", text: "It is locked. Run `open`." } as const;
  expect(storedEventBodySchema.parse(old)).toEqual(old);
  expect(noticeText(own, old)).toBe(old.text);
  expect(remedyFrom(own, { code: "conflict", message: "It is locked", remedy: "Run `open`." })).toBe("Run `open`.");
});

test("an error keeps its reason and parameters over IPC", () => {
  const error = new RoundhouseError("conflict", "It is locked", { ...details, reason: "locked" });
  const carried = RoundhouseError.from(fromIpcMessage(`Error invoking: ${toIpcMessage(toErrorInfo(error))}`));
  expect(carried.message).toBe("It is locked\nRun `open`.");
  expect(remedyFrom(own, toErrorInfo(carried))).toBe('Press "Open A".');
  expect(fromIpcMessage(toIpcMessage({ code: "internal", message: "a\x1eb" })).message).toBe("ab");
});
