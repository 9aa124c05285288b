import { expect, test } from "vitest";
import { newSession, onBothDatabases, open, owned } from "./support.ts";

onBothDatabases((place) => {
  test("the active sessions are the held ones with a role or a parent, and children that have changed since", async (context) => {
    const store = await open(await place(context));
    await owned(store, "stranger");
    await owned(store, "assistant");
    await store.roles.succeed("assistant", undefined);
    await owned(store, "busy", { parentId: "assistant" });
    await store.sessions.create({ session: newSession("done", { parentId: "assistant" }), events: [] });

    expect((await store.roles.active()).sort()).toEqual(["assistant", "busy"]);
    expect((await store.roles.active(0)).sort()).toEqual(["assistant", "busy", "done"]);
  });
});
