import fc from "fast-check";
import { expect, test } from "vitest";
import { ALL, dialog, ledgerEntry, onBothDatabases, open, owned, say, turn } from "./support.ts";

onBothDatabases((place) => {
  test("transcripts keep their order, skip known uuids, and go with their main thread", async (context) => {
    const { transcripts } = await open(await place(context));
    const main = { scope: "p", conversationId: "c", subpath: "" };
    const [one, two] = [
      { ...main, subpath: "agents/1" },
      { ...main, subpath: "agents/2" },
    ];
    await transcripts.append(main, []);
    expect([await transcripts.load(main), await transcripts.listConversations("p")]).toEqual([null, []]);

    await transcripts.append(main, [{ uuid: "z", n: 1 }, { note: 1 }, { uuid: "z", n: 2 }]);
    await transcripts.append(main, [{ uuid: "z", n: 3 }, { note: 1 }, { uuid: "a" }]);
    for (const key of [two, one, { ...main, scope: "q" }]) await transcripts.append(key, [{ uuid: "z" }]);
    expect(await transcripts.load(main)).toEqual([{ uuid: "z", n: 1 }, { note: 1 }, { note: 1 }, { uuid: "a" }]);
    expect(await transcripts.count("p", "c")).toBe(4);
    expect(await transcripts.listConversations("p")).toEqual([{ conversationId: "c", updatedAt: expect.any(Number) }]);

    await transcripts.replace(main, [{ uuid: "a", n: 4 }]);
    expect(await transcripts.load(main)).toEqual([{ uuid: "a", n: 4 }]);
    expect(await transcripts.listSubpaths("p", "c")).toEqual(["agents/1", "agents/2"]);
    await transcripts.delete(one);
    expect([await transcripts.listSubpaths("p", "c"), await transcripts.count("p", "c")]).toEqual([["agents/2"], 1]);
    await transcripts.delete(main);
    expect([await transcripts.load(two), await transcripts.count("q", "c")]).toEqual([null, 1]);
  });

  test("keeps trust, key states and quota windows", async (context) => {
    const { trust, keys, quotas } = await open(await place(context));
    for (const folder of ["/a", "/b", "/c"]) await trust.set(folder, true);
    await trust.set("/b", false);
    await trust.set("/c", null);
    expect([await trust.get("/a"), await trust.get("/b"), await trust.get("/c")]).toEqual([true, false, null]);
    expect(await trust.list()).toEqual([
      { folder: "/a", trusted: true },
      { folder: "/b", trusted: false },
    ]);

    const cooling = {
      fingerprint: "f",
      condition: "cooling",
      reason: "429",
      until: 1.5,
      notBefore: null,
      failures: 1,
    } as const;
    for (const state of [cooling, { ...cooling, failures: 2 }, { ...cooling, fingerprint: "g" }]) await keys.put(state);
    await keys.clear("g");
    expect(await keys.list()).toEqual([{ ...cooling, failures: 2 }]);

    for (const utilization of [0.1, 0.2]) await quotas.put("p", { fiveHour: { utilization } });
    expect(await quotas.list()).toEqual([
      { providerId: "p", windows: { fiveHour: { utilization: 0.2 } }, updatedAt: expect.any(Number) },
    ]);
  });

  test("the running sums of cost agree with the ledger's rows", async (context) => {
    const { ledger } = await open(await place(context));
    const midnight = Date.UTC(2026, 5, 2);
    const entries = Array.from({ length: 40 }, (_, n) =>
      ledgerEntry({
        at: midnight + (n - 10) * 100_000 - (n % 2),
        costUsd: n % 7 ? n / 4 : null,
        sessionId: `s${n % 3}`,
      }),
    );
    await Promise.all([ledger.add(entries.toReversed()), ...entries.map((entry) => ledger.add([entry]))]);
    const periods = [0, -1, 1, 900_000, 9_000_000].map((after) => ({ since: midnight + after }));
    for (const filter of [{}, ...periods, { until: midnight }, { sessionId: "s1" }]) {
      expect(await ledger.cost(filter)).toBe((await ledger.totals(filter)).costUsd ?? 0);
    }
  });

  test("a deleted session's repairs stay counted, without what the model sent", async (context) => {
    const store = await open(await place(context));
    await owned(store, "gone");
    const repair = { kind: "text_call", action: "repaired", sent: "<tool_call>private" } as const;
    await store.ledger.add(["gone", "kept"].map((sessionId) => ledgerEntry({ sessionId, repairs: [repair] })));
    await store.sessions.delete("gone");
    expect(await store.ledger.list({ limit: 2 })).toMatchObject([
      { sessionId: "kept", repairs: [repair] },
      { sessionId: null, repairs: [{ ...repair, sent: "" }] },
    ]);
  });

  test("the ledger sums what is known and counts what is not", async (context) => {
    const { ledger } = await open(await place(context));
    // Midnight in Kathmandu, which is 5 h 45 min ahead.
    const midnight = Date.UTC(2026, 2, 1, 18, 15);
    const entries = [
      ledgerEntry({ at: midnight - 1 }),
      ledgerEntry({ at: midnight, costUsd: 0.5, model: "small" }),
      ledgerEntry({ at: midnight + 3_600_000, costUsd: null, providerId: "local", sessionId: null, keyLabel: null }),
    ];
    expect(await ledger.totals({})).toMatchObject({ requests: 0, costUsd: null, tokens: { input: 0 } });
    await ledger.add(entries);
    const costs = async (by: Parameters<typeof ledger.summarize>[1], zone = "UTC") =>
      (await ledger.summarize({}, by, zone)).map((row) => [row.group, row.costUsd, row.unpricedRequests]);

    expect(await ledger.list({ limit: 2 })).toEqual([entries[2], entries[1]]);
    expect(await ledger.list({ since: midnight, until: midnight + 3_600_000, limit: 9 })).toEqual([entries[1]]);
    expect(await ledger.totals({})).toEqual({
      requests: 3,
      tokens: { input: 3000, output: 60, cacheRead: 900, cacheWrite: 12 },
      costUsd: 0.75,
      unpricedRequests: 1,
    });
    expect(await costs("day")).toEqual([["2026-03-01", 0.75, 1]]);
    expect(await costs("day", "Asia/Kathmandu")).toEqual([
      ["2026-03-01", 0.25, 0],
      ["2026-03-02", 0.5, 1],
    ]);
    expect(await costs("provider")).toEqual([
      ["local", null, 1],
      ["work", 0.75, 0],
    ]);
    expect(await costs("model")).toEqual([
      ["local/big", null, 1],
      ["work/big", 0.25, 0],
      ["work/small", 0.5, 0],
    ]);
    expect(await costs("session")).toEqual([
      ["", null, 1],
      ["s", 0.75, 0],
    ]);
    expect(await costs("key")).toEqual([
      ["local", null, 1],
      ["work/KEY_A", 0.75, 0],
    ]);
    await expect(costs("day", "Mars/Olympus")).rejects.toMatchObject({ code: "invalid_input" });
  });

  test("any string comes back as it went in, in every place that holds one", async (context) => {
    const store = await open(await place(context));
    const pieces = [
      "\0",
      "\ud800",
      "\udfff",
      "\u0001",
      "0000",
      "\ufeff",
      "\ufffd",
      "\uffff",
      "😀",
      "\\u0000",
      "'",
      '"',
      "%",
      "\r\n",
      "é",
    ];
    let run = 0;
    const property = fc.asyncProperty(fc.string({ unit: fc.constantFrom(...pieces), minLength: 1 }), async (sample) => {
      const text = `${sample}#${run++}`;
      const lease = await owned(store, text, { title: text, cwd: text, model: text, conversationId: text });
      const key = { scope: text, conversationId: text, subpath: text };
      const entry = ledgerEntry({ sessionId: text, providerId: text, model: text, keyLabel: text, error: text });
      await store.turns.enqueue(text, turn(text), [say(text)]);
      await store.turns.start(lease, text, []);
      await store.turns.finish(lease, text, { outcome: "failed", checkpoint: text }, []);
      await store.dialogs.open(lease, dialog(text, text, text), []);
      await store.dialogs.resolve(text, { outcome: "allowed", message: text }, [], {
        cwd: text,
        toolName: text,
        subject: text,
      });
      await store.transcripts.append(key, [{ uuid: text, [text]: text }]);
      await store.ledger.add([entry]);
      await store.trust.set(text, true);

      expect(await store.sessions.list({ cwd: text })).toMatchObject([
        { sessionId: text, title: text, cwd: text, model: text, conversationId: text },
      ]);
      expect(await store.events.read(text, ALL)).toMatchObject([{ text }]);
      expect(await store.turns.get(text, text)).toMatchObject({ turnId: text, checkpoint: text });
      expect(await store.dialogs.get(text)).toMatchObject({
        dialog: dialog(text, text, text),
        resolution: { message: text },
      });
      expect(await store.rules.list(text)).toMatchObject([{ toolName: text, subject: text }]);
      expect(await store.transcripts.load(key)).toEqual([{ uuid: text, [text]: text }]);
      expect(await store.transcripts.listSubpaths(text, text)).toEqual([text]);
      expect(await store.ledger.list({ sessionId: text, limit: 9 })).toEqual([entry]);
      expect(await store.trust.list()).toContainEqual({ folder: text, trusted: true });
    });
    await fc.assert(property, { numRuns: 12, examples: [[pieces.join("")], ["\ufeff\u00010000"]] });
  });
});
