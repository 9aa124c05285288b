import fc from "fast-check";
import { expect, test } from "vitest";
import type { Store } from "../../src/store/store.ts";
import { COMPLETED, newSession, onBothDatabases, open, owned, say, turn } from "./support.ts";

const found = async (store: Store, query: string, filter = {}) =>
  (await store.events.search(query, { limit: 50, ...filter })).map(({ seq }) => seq);

onBothDatabases((place) => {
  test("finds words in any script, whatever their case", async (context) => {
    const store = await open(await place(context));
    const cases: [text: string, finds: string[], misses: string[]][] = [
      [
        "Fix the Migrations in db_pool.ts",
        ["MIGRATIONS fix", "migra", "pool", "db_pool.ts"],
        ["gration", "fix absent", "fi"],
      ],
      ["请修复数据库连接池的问题", ["数据库", "连接池 问题", "池"], ["库数据", "数据库池"]],
      ["東京でTypeScriptのテストを実行する", ["テスト", "ﾃｽﾄ", "typescript 実行", "東京で"], ["京東", "デスト"]],
      ["데이터베이스를 고쳐주세요", ["데이터베이스"], ["데이터를"]],
      ["แก้ไขฐานข้อมูล", ["ข้อมูล"], []],
      [
        "Привет, ΟΔΥΣΣΕΥΣ! Straße İstanbul café",
        ["ПРИВЕТ", "οδυσσευς", "STRASSE", "istanbul", "cafe\u0301", "CAFE"],
        [],
      ],
      ["مَرْحَبًا שלום किताब", ["مرحبا", "שלום", "किताब"], ["कातिब"]],
      ["before\0after\ud800 🚀", ["after", "before\0", "🚀"], ["🚂"]],
      [`${"x".repeat(5000)}y`, ["x".repeat(900)], [`${"x".repeat(900)}z`]],
    ];
    await store.events.append(
      await owned(store),
      cases.map(([text]) => say(text)),
    );
    for (const [index, [, finds, misses]] of cases.entries()) {
      for (const query of finds) expect(await found(store, query), query).toEqual([index + 1]);
      for (const query of misses) expect(await found(store, query), query).toEqual([]);
    }
  });

  test("a query is plain text", async (context) => {
    const store = await open(await place(context));
    const lease = await owned(store);
    await store.events.append(lease, [say("cats or dogs"), say("cats"), say("dogs")]);
    for (const query of ["cats OR dogs", '"cats" -dogs', "cats & !dogs:*", "cats | (dogs'"])
      expect(await found(store, query), query).toEqual([1]);
    for (const query of ["", " ", "*", "%", "\\"]) expect(await found(store, query)).toEqual([]);
    await expect(found(store, "x ".repeat(501))).rejects.toMatchObject({ code: "too_large" });

    const anyText = fc.oneof(fc.string(), fc.string({ unit: "grapheme" }), fc.string({ unit: "binary" }));
    const findsItself = fc.asyncProperty(anyText, async (sample) => {
      const text = `word ${sample}`;
      const [event] = await store.events.append(lease, [say(text)]);
      expect(await found(store, text, { limit: 1 })).toEqual([event?.seq]);
    });
    await fc.assert(findsItself, { numRuns: 60 });
  });

  test("covers messages, replies, tool calls, both ends of tool output, and titles", async (context) => {
    const store = await open(await place(context));
    const filler = " lorem ipsum".repeat(5000);
    const everyPair = Array.from({ length: 300_000 }, (_, n) =>
      String.fromCodePoint(0x4e00 + (((n * n) % 20011) % 20000), 0x20000 + (n % 40000)),
    ).join("");
    await store.events.append(await owned(store), [
      {
        type: "user_message",
        messageId: "m",
        text: "alpha",
        attachments: [{ name: "bravo.png", mediaType: "image/png", data: "kilo" }],
        origin: "local",
      },
      say(`charlie ${everyPair}`),
      { type: "tool_call", toolUseId: "lima", toolName: "Edit", input: { edits: [{ text: "line\ndelta" }] } },
      {
        type: "tool_result",
        toolUseId: "t",
        isError: false,
        content: [{ type: "text", text: `echo${filler} mike${filler} foxtrot` }],
      },
      { type: "session_updated", changes: { title: "Golf" } },
      { type: "thinking", text: "november" },
    ]);
    const words = ["alpha", "bravo", "charlie", "delta", "echo", "foxtrot", "golf", "kilo", "lima", "mike", "november"];
    expect(await Promise.all(words.map((word) => found(store, word)))).toEqual([
      [1],
      [1],
      [2],
      [3],
      [4],
      [4],
      [5],
      [],
      [],
      [],
      [],
    ]);
  });

  test("gives the newest first, with a snippet, in one folder or session", async (context) => {
    const store = await open(await place(context));
    const long = `${"lead ".repeat(100)}the Needle\nis here${" trail".repeat(100)}`;
    await store.sessions.create({ session: newSession("new", { title: "New" }), events: [{ ...say(long), at: 30 }] });
    await store.sessions.create({
      session: newSession("imported", { cwd: "/old" }),
      events: [{ ...say("needle"), at: 10 }],
    });
    const sessions = async (filter: object) =>
      (await store.events.search("needle", { limit: 9, ...filter })).map(({ sessionId }) => sessionId);

    expect(await sessions({})).toEqual(["new", "imported"]);
    expect(await sessions({ cwd: "/old" })).toEqual(["imported"]);
    expect(await sessions({ sessionId: "imported" })).toEqual(["imported"]);
    expect(await store.events.search("needle", { limit: 1 })).toEqual([
      {
        sessionId: "new",
        title: "New",
        cwd: "/project",
        seq: 1,
        at: 30,
        snippet: expect.stringMatching(/^….{50,70}Needle is here.{100,140}…$/),
      },
    ]);
  });

  test("a talkative session leaves room for the others", async (context) => {
    const store = await open(await place(context));
    for (const [at, [id, length]] of Object.entries({ old: 1, quiet: 3, talkative: 120 }).entries()) {
      const events = Array.from({ length }, () => ({ ...say("needle"), at }));
      await store.sessions.create({ session: newSession(id), events });
    }
    const hits = async (limit: number) =>
      (await store.events.search("needle", { limit })).map(({ sessionId, seq }) => `${sessionId} ${seq}`);
    expect(await hits(2)).toEqual(["talkative 120", "quiet 3"]);
    expect(await hits(5)).toEqual(["talkative 120", "talkative 119", "quiet 3", "quiet 2", "old 1"]);
    expect(await hits(50)).toHaveLength(50);
  });

  test("passes over what was withdrawn or edited away, and nothing else", async (context) => {
    const store = await open(await place(context));
    const lease = await owned(store);
    const message = (messageId: string) =>
      ({ type: "user_message", messageId, text: `needle ${messageId}`, attachments: [], origin: "app" }) as const;
    const send = (id: string) => store.turns.enqueue("s", turn(id), [message(id)]);
    const start = (turnId: string) =>
      store.turns.start(lease, turnId, [
        { type: "turn_started", turnId, cause: "message", model: "m", permissionMode: "default" },
      ]);
    const reply = (id: string) => store.turns.finish(lease, id, COMPLETED, [say(`needle reply to ${id}`)]);

    await send("first");
    await start("first");
    const [edited] = await send("edited");
    await send("withdrawn");
    await store.turns.withdraw("s", "withdrawn", [{ type: "message_withdrawn", messageId: "withdrawn" }]);
    await reply("first");
    await start("edited");
    await store.sessions.update("s", {}, [{ type: "session_updated", changes: { title: "needle title" } }]);
    await reply("edited");
    const to = { fromSeq: edited.seq, conversationId: null };
    await store.turns.rewind(lease, to, turn("edit"), [{ type: "rewound", messageId: "edited" }, message("edit")]);
    await start("edit");
    await send("queued");
    await reply("edit");

    const hits = await store.events.search("needle", { limit: 50 });
    expect(hits.map(({ snippet }) => snippet.replace("needle ", "")).reverse()).toEqual([
      "first",
      "reply to first",
      "title",
      "edit",
      "queued",
      "reply to edit",
    ]);
  });

  test("looks past any number of near misses", async (context) => {
    const store = await open(await place(context));
    await store.events.append(await owned(store), [
      say("数据库"),
      ...Array.from({ length: 450 }, () => say("据库，数据")),
    ]);
    expect(await found(store, "数据库")).toEqual([1]);
  });
});
