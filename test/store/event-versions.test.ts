import { text as textOf } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { readExportFile, writeExportFile } from "../../src/sessions/transfer/export-file.ts";
import { databaseFile } from "../../src/store/data-folder.ts";
import { openPostgres } from "../../src/store/postgres/open-postgres.ts";
import { openSqlite } from "../../src/store/sqlite/open-sqlite.ts";
import { createTables } from "../../src/store/tables/index.ts";
import { recorded, restore } from "../fixtures/release.ts";
import { ALL, acquire, dialog, onBothDatabases, say } from "./support.ts";

// A later build, in which one field of each of these has changed.
vi.mock("../../src/store/migrations/index.ts", async (original) => {
  const fields: Record<string, string> = { text: "text", permission_request: "toolName", dialog_resolved: "message" };
  const upgradeEvent = (event: Record<string, string>) => {
    const field = fields[event.type];
    return field ? { ...event, [field]: `new ${event[field] ?? ""}` } : event;
  };
  const { MIGRATIONS } = await original<{ MIGRATIONS: object[] }>();
  return { MIGRATIONS: [...MIGRATIONS, { sqlite: [], postgres: [], upgradeEvent }] };
});

const GREETING = "new Marmalade, été, 果酱.";

onBothDatabases((place) => {
  test("old events and dialogs are upgraded as they are read, and new ones are not", async (context) => {
    const options = await place(context);
    await restore("schema-1", options);
    const database = await (options.databaseUrl
      ? openPostgres(options.databaseUrl)
      : openSqlite(databaseFile(options.home)));
    onTestFinished(() => database.close());
    const store = createTables(database);
    const { sessionId } = (await store.sessions.list({})).find(({ title }) => title === "SDK");
    expect(await store.events.search("marmalade", { sessionId, limit: 1 })).toMatchObject([
      { snippet: expect.stringContaining("new ") },
    ]);
    const read = async (type: string) => (await store.events.page(sessionId, { ...ALL, types: [type] })).events;
    const [{ requestId }] = await read("permission_request");
    const old = await store.dialogs.get(requestId);
    expect([old.dialog.toolName, old.resolution]).toEqual(["new Bash", { outcome: "allowed", message: "new " }]);

    await store.dialogs.open(await acquire(store, sessionId), dialog("fresh", sessionId), [say("Fresh")]);
    await store.dialogs.resolve("fresh", { outcome: "denied" }, []);
    expect(await store.dialogs.get("fresh")).toEqual({
      dialog: dialog("fresh", sessionId),
      resolution: { outcome: "denied" },
      spent: false,
    });
    const texts = (await read("text")).map(({ text }) => text);
    expect([texts[0], texts.at(-1)]).toEqual([GREETING, "Fresh"]);
  });
});

test("an old export is upgraded by the same step, and a new one is not", async () => {
  const once = readExportFile(recorded("schema-1", "export-light.json"));
  expect(once.turns[0].events.find(({ type }) => type === "text")).toMatchObject({ text: GREETING });
  expect(readExportFile(await textOf(writeExportFile(once, []))).turns).toEqual(once.turns);
});
