import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { expect, test } from "vitest";
import { cliPath, runCli } from "../support/cli.ts";
import { lastRequest, startWorld } from "../support/host.ts";
import { createPostgresDatabase } from "../support/postgres.ts";
import { findProgram, need } from "../support/requirements.ts";

async function usedWorld() {
  const world = await startWorld(() => ({ text: "Noted." }));
  await runCli(world, ["run", "Remember the walnut"]);
  return { ...world, file: join(world.home, "roundhouse.db") };
}

test("a corrupt database and a newer one are refused with a remedy, and left as they are", async () => {
  const world = await usedWorld();
  const sound = readFileSync(world.file);
  const database = new DatabaseSync(world.file);
  const { rootpage } = database.prepare("select rootpage from sqlite_schema where name = 'transcript_entries'").get();
  const { page_size } = database.prepare("pragma page_size").get();
  database.exec("update schema_version set version = version + 1; pragma wal_checkpoint(truncate)");
  database.close();
  const damaged = /is damaged.*restore a backup/s;
  const everyCommand = [["run", "--continue", "Hi"], ["sessions"], ["usage"], ["doctor"]];
  const cases: [Buffer, RegExp, string[][]][] = [
    [readFileSync(world.file), /newer version of Roundhouse.*Upgrade/s, everyCommand],
    [Buffer.alloc(0), /is empty.*Restore a backup/s, [["run", "Hi"], ["doctor"]]],
    [Buffer.from(sound).fill(0xa5, 0, 100), damaged, everyCommand],
    [Buffer.from(sound).fill(0xa5, (rootpage - 1) * page_size, rootpage * page_size), damaged, [["doctor"]]],
  ];
  for (const [bytes, cause, commands] of cases) {
    writeFileSync(world.file, bytes);
    for (const args of commands) {
      const { code, stdout, stderr } = await runCli(world, args);
      expect([code, stdout + stderr]).toEqual([1, expect.stringMatching(cause)]);
    }
    expect(readFileSync(world.file).equals(bytes), `${cause} from ${commands}`).toBe(true);
  }
});

test("a message that the disk has no room for is refused, and the session goes on once there is room", async (context) => {
  const prlimit = need(context, findProgram("prlimit"), "util-linux's prlimit");
  const world = await usedWorld();
  const args = ["--fsize=1000000", process.execPath, cliPath, "run", "--continue"];
  const input = "too much ".repeat(250_000);
  const full = spawnSync(prlimit, args, { cwd: world.project, env: world.env, input, encoding: "utf8" });
  expect([full.status, full.stderr]).toEqual([1, expect.stringMatching(/the disk is full.*Free some space/s)]);

  expect(await runCli(world, ["run", "--continue", "Which nut?"])).toMatchObject({ code: 0 });
  expect(JSON.stringify(lastRequest(world).messages)).toMatch(/Remember the walnut.*Which nut/);
  expect(JSON.stringify(lastRequest(world).messages)).not.toContain("too much");
});

test("a session goes on after it is copied to Postgres", async (context) => {
  const url = await createPostgresDatabase(context);
  const world = await usedWorld();
  expect(await runCli(world, ["copy-to-postgres"])).toMatchObject({ code: 2 });
  const moved = { ...world, env: { ...world.env, ROUNDHOUSE_DATABASE_URL: url } };
  expect((await runCli(moved, ["copy-to-postgres"])).stdout).toMatch(/sessions +1\n/);
  expect((await runCli(moved, ["copy-to-postgres"])).code).toBe(1);
  expect(await runCli(moved, ["run", "--continue", "Which nut?"])).toMatchObject({ code: 0 });
  expect(JSON.stringify(lastRequest(world).messages)).toMatch(/Remember the walnut.*Which nut/);
  expect((await runCli(moved, ["sessions", "list", "--claude-code", "--json"])).stdout).toBe("[]\n");
});
