// `npm run bench gateway`, or one part of it, such as `gateway:history`.
import { setTimeout as sleep } from "node:timers/promises";
import { cpuMs, peakResidentMb, residentMb } from "../support/processes.mjs";
import { quantile, takeTurns } from "../support/rounds.mjs";
import { atMost, lower, timesLess } from "../support/table.mjs";
import { ask } from "./client.mjs";
import { llms, pipe, roundhouse, router, start, startMock } from "./contestants.mjs";
import { Conversation, times } from "./workload.mjs";

const LLMS = "llms 1.0.53";
const ROUTER = "claude-code-router 3.1.1";
const PIPE = "a byte pipe";
const OTHER_FORMATS = { Responses: "openai-responses", Gemini: "gemini", "Anthropic relay": "anthropic" };
const ours = roundhouse("openai-chat");

const ROUNDS = 5;
/** Long enough for a ledger batch and a background collection to be counted. */
const SETTLE_MS = 150;

const PARTS = { turn, "in-turns": inTurns, history, streams, "start-up": startUp };

export async function* run(part) {
  if (part !== undefined && !Object.hasOwn(PARTS, part)) {
    throw new Error(`There is no part "${part}". Choose from: ${Object.keys(PARTS).join(", ")}.`);
  }
  const mock = await startMock();
  try {
    for (const name of part ? [part] : Object.keys(PARTS)) yield* PARTS[name](mock.url);
  } finally {
    await mock.stop();
  }
}

async function startAll(contestants, upstream) {
  const started = await takeTurns(contestants, 1, (contestant) => start(contestant, upstream));
  return Object.fromEntries(Object.entries(started).map(([name, [gateway]]) => [name, gateway]));
}

const stopAll = (gateways) => Promise.all(Object.values(gateways).map((gateway) => gateway.stop()));

/** Gives every gateway the same new requests in each round, after one round to warm up. */
async function race(gateways, makeRequests, measure) {
  const rounds = new Map(Object.values(gateways).map((gateway) => [gateway, 0]));
  let current = { round: -1 };
  const results = await takeTurns(gateways, ROUNDS + 1, (gateway) => {
    const round = rounds.get(gateway);
    rounds.set(gateway, round + 1);
    if (round !== current.round) current = { round, requests: makeRequests() };
    return measure(gateway, current.requests);
  });
  return Object.fromEntries(Object.entries(results).map(([name, [, ...measured]]) => [name, measured]));
}

async function cpuPerRequest(gateway, requests) {
  const before = cpuMs(gateway.pid);
  for (const request of requests) await ask(gateway, request);
  await sleep(SETTLE_MS);
  return (cpuMs(gateway.pid) - before) / requests.length;
}

/** The first request stands for all the steps by which the history grew, and is not counted. */
async function cpuPerStep(gateway, [first, ...steps]) {
  await cpuPerRequest(gateway, [first]);
  return cpuPerRequest(gateway, steps);
}

function steps(count, shape) {
  const conversation = new Conversation(shape);
  return times(count, () => conversation.next());
}

/** Conversations of ten steps, from 85 to 115 KB. */
const agentTurns = (conversations) => times(conversations, () => steps(10, { bytes: 80_000, deltas: 500 })).flat();

const unseen = (count, shape) => times(count, () => new Conversation({ ...shape, unseen: true }).next());

function row(work, against, mine, theirs, target, unit = "ms") {
  return { work, against, unit, ours: mine, theirs, target };
}

async function* turn(upstream) {
  const others = Object.entries(OTHER_FORMATS).map(([name, format]) => [name, roundhouse(format)]);
  const gateways = await startAll({ ours, llms, router, pipe, ...Object.fromEntries(others) }, upstream);
  const cpu = await race(gateways, () => agentTurns(8), cpuPerRequest);
  yield row("Agent turn, CPU", LLMS, cpu.ours, cpu.llms, timesLess(2));
  yield row("Agent turn, CPU", ROUTER, cpu.ours, cpu.router, timesLess(4));
  yield row("Agent turn, CPU", PIPE, cpu.ours, cpu.pipe, atMost(1.5));
  for (const [name] of others) yield row(`Agent turn on ${name}, CPU`, "our Chat", cpu[name], cpu.ours);

  const few = { ours: gateways.ours, llms: gateways.llms, pipe: gateways.pipe };
  const cold = await race(few, () => unseen(40, { bytes: 95_000, deltas: 500 }), cpuPerRequest);
  yield row("Agent turn, cold, CPU", LLMS, cold.ours, cold.llms, timesLess(1.6));
  yield row("Agent turn, cold, CPU", PIPE, cold.ours, cold.pipe);
  await stopAll(gateways);
}

/** New processes in each round. Both get 200 requests to warm up and then 200 more, taking turns at each one. */
async function* inTurns(upstream) {
  const cpu = { ours: [], llms: [] };
  for (let round = 0; round < ROUNDS; round++) {
    const gateways = await startAll({ ours, llms }, upstream);
    const serve = async (requests) => {
      for (const request of requests) for (const gateway of Object.values(gateways)) await ask(gateway, request);
      await sleep(SETTLE_MS);
      return Object.fromEntries(Object.entries(gateways).map(([name, { pid }]) => [name, cpuMs(pid)]));
    };
    const before = await serve(agentTurns(20));
    const requests = agentTurns(20);
    const after = await serve(requests);
    for (const name in cpu) cpu[name].push((after[name] - before[name]) / requests.length);
    await stopAll(gateways);
  }
  yield row("Agent turn, in turns, CPU", LLMS, cpu.ours, cpu.llms, timesLess(2));
}

async function raceHistory(upstream, bytes, count) {
  const gateways = await startAll({ ours, llms, pipe }, upstream);
  const { pid } = gateways.ours;
  const idleMb = residentMb(pid);
  // A history grows by 3.5 KB a step, so this centres it on `bytes`.
  const grown = await race(gateways, () => steps(count + 1, { bytes: bytes - count * 1750, deltas: 20 }), cpuPerStep);
  const addedMb = peakResidentMb(pid) - idleMb;
  const cold = await race(gateways, () => unseen(count / 4, { bytes, deltas: 20 }), cpuPerRequest);
  await stopAll(gateways);
  return { grown, cold, addedMb };
}

async function* history(upstream) {
  const one = await raceHistory(upstream, 1e6, 48);
  yield row("1 MB history, CPU", LLMS, one.grown.ours, one.grown.llms, timesLess(2));
  yield row("1 MB history, CPU", PIPE, one.grown.ours, one.grown.pipe);
  yield row("1 MB history, cold, CPU", LLMS, one.cold.ours, one.cold.llms, timesLess(2));
  yield row("1 MB history, cold, CPU", PIPE, one.cold.ours, one.cold.pipe);
  const ten = await raceHistory(upstream, 1e7, 8);
  yield row("10 MB history, CPU", "our 1 MB", ten.grown.ours, one.grown.ours, atMost(12));
  yield row("10 MB history, memory above idle", "our 1 MB", ten.addedMb, one.addedMb, atMost(12), "MB");
  yield row("10 MB history, CPU", LLMS, ten.grown.ours, ten.grown.llms);
  yield row("10 MB history, CPU", PIPE, ten.grown.ours, ten.grown.pipe);
  yield row("10 MB history, cold, CPU", "our 1 MB, cold", ten.cold.ours, one.cold.ours, atMost(12));
  yield row("10 MB history, cold, CPU", LLMS, ten.cold.ours, ten.cold.llms);
}

/** 200 new conversations, opened over 2 s, each with 250 deltas at 50 a second. */
async function* streams(upstream) {
  const gateways = await startAll({ ours, llms }, upstream);
  const requests = () => times(200, () => new Conversation({ bytes: 95_000, deltas: 250, paceMs: 20 }).next());
  const results = await race(gateways, requests, async (gateway, all) => {
    const before = cpuMs(gateway.pid);
    const waits = await Promise.all(all.map((request, index) => sleep(index * 10).then(() => ask(gateway, request))));
    return { p99: quantile(waits, 0.99), cpu: (cpuMs(gateway.pid) - before) / all.length };
  });
  const both = (field) => [results.ours, results.llms].map((rounds) => rounds.map((round) => round[field]));
  const peaks = [gateways.ours, gateways.llms].map(({ pid }) => peakResidentMb(pid));
  yield row("200 paced streams, peak memory", LLMS, ...peaks, atMost(0.5), "MB");
  yield row("200 paced streams, p99 to first delta", LLMS, ...both("p99"), lower);
  yield row("200 paced streams, CPU each", LLMS, ...both("cpu"));
  await stopAll(gateways);
}

async function* startUp(upstream) {
  const results = await takeTurns({ ours, router }, 7, async (contestant) => {
    const { startMs, pid, stop } = await start(contestant, upstream);
    const figures = { startMs, cpu: cpuMs(pid) };
    await stop();
    return figures;
  });
  const both = (field) => [results.ours, results.router].map((rounds) => rounds.map((round) => round[field]));
  yield row("Start-up, time to first answer", ROUTER, ...both("startMs"), atMost(0.5));
  yield row("Start-up, CPU", ROUTER, ...both("cpu"));
}
