import { expect, test } from "vitest";
import { ALL, COMPLETED, dialog, onBothDatabases, open, owned, say, turn } from "./support.ts";

onBothDatabases((place) => {
  test("a turn makes each step once, and a step not taken stores no events", async (context) => {
    const store = await open(await place(context));
    const { turns, sessions, events } = store;
    const lease = await owned(store);
    const queued = { ...turn("t"), changes: { model: "other/model" } };
    const never = [say("never")];

    expect(await turns.enqueue("s", queued, [say("message")])).toMatchObject([{ seq: 1 }]);
    expect(await turns.enqueue("s", queued, never)).toBeUndefined();
    expect(await turns.finish(lease, "t", COMPLETED, never)).toBeUndefined();
    expect(await turns.requestStop("s")).toBe(false);
    expect((await sessions.get("s"))?.model).toBe("work/big");

    await turns.start(lease, "t", [say("changed"), say("started")]);
    expect((await sessions.get("s"))?.model).toBe("other/model");
    expect(await turns.start(lease, "t", never)).toBeUndefined();
    expect(await turns.withdraw("s", "t", never)).toBeUndefined();
    expect([await turns.requestStop("s", "another"), await turns.requestStop("s", "t")]).toEqual([false, true]);

    await turns.finish(lease, "t", { outcome: "interrupted", checkpoint: "mark" }, [say("result")]);
    expect(await turns.get("s", "t")).toEqual({
      ...queued,
      sessionId: "s",
      seq: 1,
      startSeq: 3,
      state: "done",
      outcome: "interrupted",
      checkpoint: "mark",
      stopRequested: true,
    });
    expect(await events.read("s", ALL)).toMatchObject(["message", "changed", "started", "result"].map(say));
  });

  test("lists turns, and an edit discards those from its point on", async (context) => {
    const store = await open(await place(context));
    const lease = await owned(store);
    const ids = async (which: "all" | "open" | "sinceCompleted") =>
      (await store.turns.list("s", which)).map(({ turnId }) => turnId);
    for (const id of ["z", "y", "x"]) await store.turns.enqueue("s", turn(id), [say(id)]);
    expect(await ids("sinceCompleted")).toEqual(["z", "y", "x"]);
    for (const id of ["z", "y"]) {
      await store.turns.start(lease, id, []);
      await store.turns.finish(lease, id, COMPLETED, []);
    }
    expect([await ids("open"), await ids("sinceCompleted")]).toEqual([["x"], ["x"]]);

    await expect(store.turns.rewind(lease, { fromSeq: 1, conversationId: null }, turn("z"), [])).rejects.toMatchObject({
      code: "conflict",
    });
    await store.turns.rewind(lease, { fromSeq: 2, conversationId: "fork" }, turn("edit"), [say("edit")]);
    expect((await store.turns.list("s", "all")).map(({ outcome }) => outcome)).toEqual([
      "completed",
      "discarded",
      "discarded",
      null,
    ]);
    expect([await ids("open"), await ids("sinceCompleted")]).toEqual([["edit"], ["y", "x", "edit"]]);
    expect((await store.sessions.get("s"))?.conversationId).toBe("fork");
  });

  test("a dialog is renewed while pending, answered once and spent once, by its own session", async (context) => {
    const store = await open(await place(context));
    const { dialogs } = store;
    const [lease, other] = [await owned(store), await owned(store, "other")];
    await dialogs.open(lease, dialog("z"), [say("asked")]);
    await dialogs.open(other, dialog("a", "other"), []);
    await expect(dialogs.open(lease, dialog("z"), [])).rejects.toMatchObject({ code: "conflict" });
    expect((await dialogs.unspent()).map(({ dialog }) => dialog.requestId)).toEqual(["z", "a"]);

    expect(await dialogs.spend(lease, "z")).toBe(false);
    expect(await dialogs.renew(other, "z", 1, [])).toBeUndefined();
    expect(await dialogs.renew(lease, "z", 9000, [say("renewed")])).toMatchObject([{ seq: 2 }]);
    expect(await dialogs.resolve("z", { outcome: "denied", message: "no" }, [say("no")])).toMatchObject([{ seq: 3 }]);
    expect(
      await dialogs.resolve("z", { outcome: "allowed" }, [], { cwd: "/project", toolName: "Bash", subject: "ls" }),
    ).toBeUndefined();
    expect(await dialogs.resolve("unknown", { outcome: "allowed" }, [])).toBeUndefined();
    expect(await dialogs.renew(lease, "z", 1, [])).toBeUndefined();
    expect([await dialogs.spend(other, "z"), await dialogs.spend(lease, "z"), await dialogs.spend(lease, "z")]).toEqual(
      [false, true, false],
    );
    expect(await dialogs.get("z")).toEqual({
      dialog: { ...dialog("z"), deadline: 9000 },
      resolution: { outcome: "denied", message: "no" },
      spent: true,
    });
    expect(await dialogs.unspent("s")).toEqual([]);
    expect(await store.rules.list()).toEqual([]);
  });

  test("a rule from before servers were told apart stays, for the first server that uses it", async (context) => {
    const store = await open(await place(context));
    const lease = await owned(store);
    const rule = { toolName: "mcp__a_b__go", subject: null };
    for (const toolName of [rule.toolName, "mcp__axb__go"]) {
      await store.dialogs.open(lease, dialog(toolName), []);
      await store.dialogs.resolve(toolName, { outcome: "allowed" }, [], { ...rule, toolName, cwd: "/project" });
    }
    const has = (serverId: string) => store.rules.has("/project", { ...rule, serverId });
    expect([await has("first"), await has("next"), await has("first")]).toEqual([true, false, true]);
    await store.rules.revokeTools("mcp__a_b__");
    expect(await store.rules.list()).toMatchObject([{ toolName: "mcp__axb__go" }]);
  });

  test("a remembered rule holds in its own project, and revoking it leaves no twin", async (context) => {
    const store = await open(await place(context));
    const lease = await owned(store);
    const rule = { cwd: "/project", toolName: "Bash", subject: "echo ".repeat(5000) };
    for (const id of ["first", "second"]) {
      await store.dialogs.open(lease, dialog(id), []);
      await store.dialogs.resolve(id, { outcome: "allowed" }, [], rule);
    }
    const saved = await store.rules.list("/project");
    expect(saved).toEqual([{ ...rule, ruleId: expect.any(String), createdAt: expect.any(Number) }]);
    expect(await store.rules.list("/elsewhere")).toEqual([]);
    const ruleId = saved[0]?.ruleId ?? "";
    expect([await store.rules.revoke(ruleId), await store.rules.revoke(ruleId)]).toEqual([true, false]);
    expect(await store.rules.list()).toEqual([]);
  });
});
