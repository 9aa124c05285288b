import { expect, test } from "vitest";
import { newSession, onBothDatabases, open, owned } from "./support.ts";

onBothDatabases((place) => {
  test("a turn keeps a file's first contents, notices another's write, and loses them with its session", async (context) => {
    const store = await open(await place(context));
    const { fileChanges } = store;
    await owned(store);
    await fileChanges.add("s", "t", { path: "/a", cwd: "/", earlier: "one", laterDigest: "2" }, "1");
    await fileChanges.add("s", "t", { path: "/a", cwd: "/", earlier: "two", laterDigest: "3" }, "2");
    await store.sessions.create({ session: newSession("fork"), events: [], fileChangesOf: "s" });
    await fileChanges.add("s", "t", { path: "/a", cwd: "/", earlier: "four", laterDigest: "5" }, "4");
    expect(await fileChanges.list("s", "t")).toEqual([{ path: "/a", cwd: "/", earlier: "one", laterDigest: "" }]);

    await store.sessions.delete("s");
    expect(await fileChanges.list("s", "t")).toEqual([]);
    expect(await fileChanges.list("fork", "t")).toEqual([{ path: "/a", cwd: "/", earlier: "one", laterDigest: "3" }]);
  });
});
