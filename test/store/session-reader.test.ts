import { expect, test } from "vitest";
import { SessionReader } from "../../src/store/session-reader.ts";
import { ALL, dialog, newHome, open, owned, say, turn } from "./support.ts";

test("to a caller with a scope, every other session is absent, and a scope cannot be widened", async () => {
  const store = await open({ home: newHome() });
  for (const id of ["mine", "theirs"]) {
    const lease = await owned(store, id, { cwd: `/${id}` });
    await store.turns.enqueue(id, turn("t"), [say("quokka")]);
    await store.dialogs.open(lease, dialog(`ask-${id}`, id), []);
  }
  const found = async (reader: SessionReader, id: string) =>
    [
      await reader.find(id),
      await reader.get(id).catch(() => undefined),
      (await reader.list()).find(({ sessionId }) => sessionId === id),
      (await reader.search("quokka", { limit: 9 })).find(({ sessionId }) => sessionId === id),
      (await reader.read(id, ALL))[0],
      await reader.turn(id, "t"),
      (await reader.openTurns(id))[0],
      await reader.dialog(`ask-${id}`),
      (await reader.unspentDialogs()).find((record) => record.dialog.sessionId === id),
    ].map(Boolean);

  const app = new SessionReader(store);
  const agent = app.within({ cwd: "/mine" });
  expect(await found(app, "theirs")).not.toContain(false);
  expect(await found(agent, "mine")).not.toContain(false);
  for (const reader of [agent, agent.within({}), agent.within({ cwd: "/theirs" })]) {
    expect(await found(reader, "theirs")).not.toContain(true);
  }
});
