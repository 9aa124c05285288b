import { expect, test } from "vitest";
import { DIALOG_KINDS } from "../../src/contracts/dialog-kinds.ts";
import { channelOf, isDialogRequest, isFor, outdatedBy } from "../../src/contracts/event-types.ts";
import { type EventBody, storedEventBodySchema } from "../../src/contracts/events.ts";

test("each kind of dialog has a stored event, on the channel of its answer", () => {
  const stored: string[] = storedEventBodySchema.options.map(({ shape }) => shape.type.value);
  const requests = Object.keys(DIALOG_KINDS).map((kind) => ({ type: `${kind}_request`, kind }) as EventBody);
  for (const request of requests) {
    expect(stored).toContain(request.type);
    expect(outdatedBy(request)).toContain("agent:listDialogs");
    expect(channelOf(request)).toBe(
      request.type === "question_request" ? "agent:askUserQuestion" : "agent:permissionRequest",
    );
  }
});

test("a task has a kind too, but is no dialog", () => {
  const task = { type: "task_started", taskId: "1", kind: "command", description: "", background: true } as const;
  expect([isDialogRequest(task), channelOf(task)]).toEqual([false, "agent:event"]);
});

test("an event of a newer build is passed over", () => {
  const event = { type: "from_the_future" } as unknown as EventBody;
  expect([isFor("web", event), outdatedBy(event)]).toEqual([false, []]);
});
