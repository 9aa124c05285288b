import { residentMb } from "../support/processes.mjs";
import { timesLess } from "../support/table.mjs";
import { quiet, startWorld } from "./world.mjs";

/** What each of `count` idle sessions adds to a host and its subprocesses, after a turn of four tool calls each. */
export async function idleSessionMb(world, engine, count, measureMb = residentMb) {
  const host = await world.startHost({ settings: { sessions: { maxLive: count + 1 } } });
  const afterSessions = async (sessions) => {
    for (let session = 0; session < sessions; session++) await world.turn(host, { engine, calls: 4 });
    // It collects the garbage first.
    await host.call("stats");
    await quiet([host]);
    return measureMb(host.pid);
  };
  try {
    // The first one loads the engine.
    const before = await afterSessions(1);
    return ((await afterSessions(count)) - before) / count;
  } finally {
    await host.call("close");
    await host.stop();
  }
}

export async function* memory() {
  const world = await startWorld();
  try {
    const ours = await idleSessionMb(world, "light", 200);
    const theirs = await idleSessionMb(world, "claude-sdk", 8);
    const work = "An idle light session, resident memory";
    yield { work, against: "an idle SDK session", unit: "MB", ours, theirs, target: timesLess(50) };
  } finally {
    await world.provider.close();
  }
}
