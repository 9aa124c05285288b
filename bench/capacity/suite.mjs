// The figures behind the capacity table of docs/machines.md.
import { readFileSync } from "node:fs";
import { idleSessionMb } from "../host/memory.mjs";
import { startWorld } from "../host/world.mjs";
import { processTree } from "../support/processes.mjs";
import { atMost } from "../support/table.mjs";
import { chores, listening } from "./crowd.mjs";
import { createDatabase } from "./database.mjs";
import { turnCost } from "./turn-cost.mjs";

export const onlyByName = true;

const TURN_FIGURES = {
  hostMs: ["A turn: the host's CPU", "ms"],
  agentMs: ["A turn: the CPU of its agent and commands", "ms"],
  postgresMs: ["A turn: Postgres's CPU", "ms"],
  commits: ["A turn: commits", ""],
  changes: ["A turn: changes announced", ""],
  storedKb: ["A turn: stored, with indexes", "KB"],
  changesKb: ["A turn: stored for a day", "KB"],
  logKb: ["A turn: write-ahead log", "KB"],
};

/** Pages that the subprocesses share with one another are not counted. */
function ownMemoryMb(pid) {
  const kb = (member) => Number(/^RssAnon:\s*(\d+)/m.exec(readFileSync(`/proc/${member}/status`, "utf8"))[1]);
  return processTree(pid).reduce((total, member) => total + kb(member), 0) / 1024;
}

export async function* run() {
  const serverUrl = process.env.ROUNDHOUSE_TEST_DATABASE_URL;
  if (!serverUrl)
    throw new Error("Set ROUNDHOUSE_TEST_DATABASE_URL to a Postgres on this machine that is otherwise idle.");
  const database = await createDatabase(serverUrl);
  const world = await startWorld();
  try {
    const [sdk, light] = [await turnCost(world, database, "claude-sdk"), await turnCost(world, database, "light")];
    for (const [name, [work, unit]] of Object.entries(TURN_FIGURES)) {
      yield { work: `${work}, light`, against: "SDK", unit, ours: light[name], theirs: sdk[name] };
    }
    const ours = await idleSessionMb(world, "light", 200, ownMemoryMb);
    const theirs = await idleSessionMb(world, "claude-sdk", 8, ownMemoryMb);
    yield { work: "A live session's own memory, light", against: "SDK", unit: "MB", ours, theirs };

    const [few, many] = await chores(database, [2000, 20_000]);
    for (const name of Object.keys(few)) {
      const work = `${name}, among 20,000 running sessions`;
      yield { work, against: "among 2,000", unit: "ms", ours: many[name], theirs: few[name], target: atMost(2) };
    }
    const [calm, busy] = await listening(world, database, [1000, 10_000]);
    for (const [name, whose] of Object.entries({ hostMs: "its", postgresMs: "Postgres's" })) {
      const work = `A node hearing 10,000 changes a second: ${whose} CPU`;
      yield { work, against: "1,000 a second", unit: "ms/s", ours: busy[name], theirs: calm[name] };
    }
  } finally {
    await world.provider.close();
    await database.drop();
  }
}
