import { expect, test } from "vitest";
import type { StoreChange } from "../../src/store/store.ts";
import {
  ALL,
  acquire,
  dialog,
  MINUTE,
  newSession,
  onBothDatabases,
  open,
  owned,
  say,
  startProcess,
  turn,
} from "./support.ts";

const upTo = (count: number) => Array.from({ length: count }, (_, index) => index + 1);

onBothDatabases((place) => {
  test("several processes open an empty place at once, and exit without closing", async (context) => {
    const options = await place(context);
    const processes = upTo(3).map((n) =>
      startProcess(options, `store.watch(() => {}); store.trust.set("/${n}", true);`),
    );
    const stores = await Promise.all([open(options), open(options)]);
    expect(await Promise.all(processes.map(({ exited }) => exited))).toEqual([0, 0, 0]);
    for (const store of stores) expect(await store.trust.list()).toHaveLength(3);
  });

  test("a session's calls run in the order they were made, and close waits for them", async (context) => {
    const options = await place(context);
    const store = await open(options);
    const lease = await owned(store);
    for (const n of upTo(40))
      void (n % 2 ? store.events.append(lease, [say(`${n}`)]) : store.turns.enqueue("s", turn(`${n}`), [say(`${n}`)]));
    const read = store.events.read("s", ALL);
    await store.close();
    expect(await read).toMatchObject(upTo(40).map((n) => say(`${n}`)));
    await expect(store.sessions.get("s")).rejects.toMatchObject({ code: "closed" });
  });

  test("two writers leave no gap or double in the numbers", async (context) => {
    const options = await place(context);
    const stores = [await open(options), await open(options)];
    await stores[0]?.sessions.create({ session: newSession("s"), events: [] });
    const writes = upTo(40).flatMap((n) =>
      stores.map((store) => store.sessions.update("s", {}, [say(`${n}`), say("and")])),
    );
    const acknowledged = (await Promise.all(writes)).flat().sort((a, b) => a.seq - b.seq);
    expect(acknowledged.map(({ seq }) => seq)).toEqual(upTo(160));
    expect(await stores[1]?.events.read("s", ALL)).toEqual(acknowledged);
  });

  test("every race has one winner", async (context) => {
    const options = await place(context);
    const [a, b] = [await open(options), await open(options)];
    const winners = async (race: (store: typeof a, name: string) => Promise<unknown>) =>
      (await Promise.all([race(a, "a"), race(b, "b")])).filter(Boolean).length;
    for (const id of upTo(10).map(String)) {
      expect(
        await winners((store) => store.sessions.create({ session: newSession(id), events: [] }).catch(() => false)),
      ).toBe(1);
      expect(await winners((store, name) => store.leases.acquire(id, name, MINUTE))).toBe(1);
      const lease = await acquire(a, id, (await a.leases.holder(id))?.owner);
      expect(await winners((store) => store.turns.enqueue(id, turn("t"), []))).toBe(1);
      expect(
        await winners((store) => (store === a ? a.turns.start(lease, "t", []) : b.turns.withdraw(id, "t", []))),
      ).toBe(1);
      await a.dialogs.open(lease, dialog(id, id), []);
      expect(await winners((store) => store.dialogs.resolve(id, { outcome: "allowed" }, []))).toBe(1);
      expect(await winners((store) => store.dialogs.spend(lease, id))).toBe(1);
    }
  });

  test("nothing of the old owner's lands after a takeover", async (context) => {
    const options = await place(context);
    const [a, b] = [await open(options), await open(options)];
    const stale = await owned(a);
    await a.events.append(stale, [say("old")]);
    const writing = (async () => {
      for (;;) await a.events.append(stale, [say("old")]);
    })().catch((error) => error);
    await acquire(b, "s", "you", MINUTE, "me");
    const atTakeover = (await b.sessions.get("s"))?.lastSeq;
    expect(await writing).toMatchObject({ code: "lease_lost" });
    expect((await b.sessions.get("s"))?.lastSeq).toBe(atTakeover);
  });

  test("watch reports what others write, and not the store's own writes", async (context) => {
    const options = await place(context);
    const [a, b] = [await open(options), await open(options)];
    const [seen, afterStop]: StoreChange[][] = [[], []];
    b.watch((change) => seen?.push(change));
    b.watch((change) => afterStop?.push(change))();
    await owned(b, "own");

    const lease = await owned(a);
    await a.turns.enqueue("s", turn("t"), [say("1"), say("2")]);
    await a.turns.start(lease, "t", [say("3")]);
    await a.turns.requestStop("s");
    await a.keys.put({ fingerprint: "f", condition: "spent", reason: "", until: 1, notBefore: null, failures: 1 });
    await a.sessions.delete("s");
    await expect
      .poll(() => seen)
      .toEqual([
        ...[1, 1, 3, 4].map((fromSeq) => ({ kind: "session", sessionId: "s", fromSeq })),
        { kind: "keys" },
        { kind: "session_deleted", sessionId: "s" },
      ]);
    expect(afterStop).toEqual([]);
  });

  test("what a killed process had acknowledged is there", async (context) => {
    const options = await place(context);
    const store = await open(options);
    await owned(store);
    const writer = startProcess(
      options,
      `for (;;) console.log((await store.sessions.update("s", {}, [{ type: "text", text: "x" }]))[0].seq);`,
    );
    await expect.poll(() => writer.lines.length).toBeGreaterThan(20);
    writer.child.kill("SIGKILL");
    await writer.exited;
    const [next] = await store.sessions.update("s", {}, [say("after")]);
    expect(next?.seq).toBeGreaterThan(Number(writer.lines.at(-1)));
    expect((await store.events.read("s", ALL)).map(({ seq }) => seq)).toEqual(upTo(next?.seq ?? 0));
  });
});
