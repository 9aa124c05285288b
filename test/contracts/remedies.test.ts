import { expect, test } from "vitest";
import { z } from "zod";
import { inApp, inChat, noticeInApp } from "../../src/contracts/app-wording.ts";
import { parseInput, RoundhouseError, toErrorInfo } from "../../src/contracts/errors.ts";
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

test("the web app and chats give no remedy that needs a terminal or the config file", () => {
  const remedy = 'Wait a little. Run `roundhouse check`. Or set "x" in /home/a/config.json, or add "y" to the config.';
  const reasons = ["rate_limit", "network", "invalid_request", "mistake", "not_found", "unheard_of"];
  for (const reason of reasons.map((kind) => `provider_${kind}`)) {
    const error = { code: "upstream", message: "It failed", remedy, reason, params: { model: "a/b" } } as const;
    expect(inApp(error).remedy).toMatch(/^[^`"]+\.$/);
  }
  expect(inChat({ code: "spending_cap", message: "Spent", remedy, reason: "day_cap_reached" })).toContain(
    "the web app's Settings → Caps",
  );
  expect(noticeInApp(notice("model_limit", "It takes no images.", { remedy }))).toBe("It takes no images.");
  expect(noticeInApp(notice("unheard_of", "It is odd.", { remedy }))).toBe("It is odd. Wait a little.");
});

test("the web app says in plain words what is wrong with a form", () => {
  const schema = z.object({ title: z.string().max(2), cwd: z.string().min(1), dayUsd: z.number().positive() });
  const problem = (() => {
    try {
      return parseInput(schema, { title: "long", cwd: "", dayUsd: 0 }, "input for a:command");
    } catch (error) {
      return error;
    }
  })();
  expect(inApp(toErrorInfo(problem)).message).toBe(
    "The title may have at most 2 characters. The folder cannot be empty. The daily cap must be more than 0.",
  );
});
