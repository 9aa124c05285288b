import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Memory } from "../../src/assistant/memory.ts";
import { byTag, collect, ofType } from "../support/host.ts";
import { tempFolder, writeFiles } from "../support/sandbox.ts";
import { inTurn, startAssistant, uses } from "./support.ts";

test("the assistant adds to the user's own notes and finds them, and no note is in its prompt", async () => {
  const { ask, host, provider } = await startAssistant(
    byTag({
      go: inTurn(
        uses("memory.write", { name: "pets", text: "A dog, Rex" }),
        uses("memory.search", { query: "what dog?" }),
        uses("memory.read", { name: "Pets" }),
      ),
    }),
  );
  const { folder } = host.assistant.memory;
  writeFiles(folder, { "Pets.md": "A cat, Miso\n", "work.md": "Mondays off" });
  expect(await ask("#go")).toBe("Saved.\n## Pets\nA dog, Rex\nA cat, Miso\nA dog, Rex\n");
  expect(readFileSync(join(folder, "Pets.md"), "utf8")).toBe("A cat, Miso\nA dog, Rex\n");
  expect(JSON.stringify(provider.requests[0].body)).not.toContain("Miso");
});

test("a long note is read in pages, and is replaced only once all of it, as it is now, has been read", async () => {
  const replace = uses("memory.write", { name: "Diary", text: "Short.", replace: true });
  const page = (from: number) => uses("memory.read", { name: "Diary", from });
  const { host, session } = await startAssistant(
    byTag({ blind: [replace, page(0), replace, page(1092)], stale: [replace, page(0), replace] }),
  );
  host.config.edit([{ path: ["providers", "mock", "models", "big"], value: { contextWindow: 8192 } }]);
  const results = async (text: string) =>
    ofType(await collect(session.send(text)), "tool_result").map(({ content }) => content[0].text);
  const refused = expect.stringContaining("you have not read");
  const { folder } = host.assistant.memory;
  writeFiles(folder, { "Diary.md": "字".repeat(1100) });
  expect(await results("#blind")).toEqual([
    refused,
    `${"字".repeat(1092)}\n[There is more. Read on from 1092.]`,
    refused,
    "字".repeat(8),
  ]);
  writeFiles(folder, { "Diary.md": "By hand." });
  expect(await results("#stale")).toEqual([refused, "By hand.", "Saved."]);
  expect(readFileSync(join(folder, "Diary.md"), "utf8")).toBe("Short.");
});

test("notes as people save them read alike, and one that cannot be read says why and is never added to", async () => {
  const memory = new Memory(tempFolder());
  const text = "Café on Zoë’s street\n東京に住む\n";
  writeFiles(memory.folder, {
    "windows.MD": `\uFEFF${text.replaceAll("\n", "\r\n")}`,
    "mac.md": text.normalize("NFD"),
    "other.txt": text,
  });
  writeFileSync(join(memory.folder, "wide.md"), Buffer.from(`\uFEFF${text}`, "utf16le"));
  expect((await memory.read("windows")).text).toBe(text);
  for (const query of ["CAFE", "zoe's", "東京"]) {
    const found = await memory.list(query);
    expect(found.map(({ name }) => name).sort()).toEqual(["mac", "wide", "windows"]);
    expect(found[2].problem).toContain("Save it again with the encoding UTF-8");
  }
  await expect(memory.append("wide", "More")).rejects.toThrow("not UTF-8");
});

test("a save does not overwrite what changed since it was read, and a name is never a path", async () => {
  const root = tempFolder();
  const memory = new Memory(join(root, "memory"));
  const { version } = await memory.write("list", "Milk", "");
  await Promise.all([memory.append("list", "Eggs"), memory.append("list", "Tea")]);
  await expect(memory.write("list", "Milk, bread", version)).rejects.toThrow("has changed since it was read");
  await expect(memory.write("LIST", "", "")).rejects.toThrow("already exists");
  await expect(memory.write("list", "x".repeat(200_001))).rejects.toThrow("may hold 200000 characters");
  expect((await memory.read("list")).text).toBe("Milk\nEggs\nTea\n");

  writeFiles(root, { "persona.md": "Mine" });
  for (const name of ["../persona", "..\\persona", "/etc/x", ".hidden", "", "nul", "a\0b"]) {
    await expect(memory.write(name, "x")).rejects.toThrow("cannot be the name of a note");
    await expect(memory.read(name)).rejects.toThrow("There is no note");
  }
  await memory.delete("list");
  expect(readdirSync(memory.folder)).toEqual([]);
});
