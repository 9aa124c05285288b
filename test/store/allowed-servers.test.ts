import { expect, test } from "vitest";
import { newSession, onBothDatabases, open } from "./support.ts";

onBothDatabases((place) => {
  test("an empty allow-list differs from none, and other changes leave it alone", async (context) => {
    const { sessions } = await open(await place(context));
    await sessions.create({ session: newSession("s", { allowedServers: ["é", "b"] }), events: [] });
    const after = async (changes: object) => {
      await sessions.update("s", changes, []);
      return (await sessions.get("s"))?.allowedServers;
    };
    expect(await after({ title: "New" })).toEqual(["é", "b"]);
    expect(await after({ allowedServers: [] })).toEqual([]);
    expect(await after({ allowedServers: null })).toBeUndefined();
  });
});
