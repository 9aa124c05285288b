import { strict as assert } from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";
import { buildProviderEnv, createGateway } from "../../dist/index.js";
import { tempFolder } from "../support/processes.mjs";
import { takeTurns } from "../support/rounds.mjs";
import { atMost, timesLess } from "../support/table.mjs";
import { startRemote } from "./remote.mjs";
import { KEY, quiet, startWorld } from "./world.mjs";

const WARM_UP_ROUNDS = 3;
const ROUNDS = 15;
const TOOL_CALLS = 20;
/** Longer than a host waits before it starts its next spare. */
const BETWEEN_SESSIONS_MS = 600;

/** The host's own tools, as the model was offered them. */
function serversIn({ body }) {
  const servers = new Map();
  for (const { name: qualified, description, input_schema: inputSchema } of body.tools) {
    const [prefix, server, name] = qualified.split("__");
    if (prefix === "mcp") servers.set(server, [...(servers.get(server) ?? []), { name, description, inputSchema }]);
  }
  return [...servers].map(([name, tools]) => ({ name, tools }));
}

async function startBareSdk(world, servers) {
  const gateway = await createGateway({ home: tempFolder(), config: world.config, env: {} });
  const { env } = await buildProviderEnv(gateway, { model: "relay/big", onEvent() {} });
  await gateway.close();
  const direct = { ANTHROPIC_BASE_URL: world.provider.url, ANTHROPIC_API_KEY: KEY, ANTHROPIC_AUTH_TOKEN: KEY };
  const sdk = startRemote(new URL("sdk-contestant.mjs", import.meta.url));
  await sdk.call("open", { servers, env: { ...env, ...direct } });
  return sdk;
}

export async function* turns() {
  const world = await startWorld();
  // The bare SDK sends every tool's schema, so the host must too.
  for (const provider of Object.values(world.config.providers)) provider.deferTools = false;
  const host = await world.startHost({ keepWarm: true });
  const sample = await world.turn(host, { model: "relay/big" });
  await host.call("end", sample);
  const sdk = await startBareSdk(world, serversIn(sample.request));

  async function measure(contestant) {
    const turn = async (options, pauseMs = 0) => {
      await sleep(pauseMs);
      await quiet([host, sdk]);
      return world.turn(contestant, options);
    };
    const first = await turn({});
    const { sessionId } = first;
    assert.deepEqual(first.request.tools.toSorted(), sample.request.tools.toSorted());
    if (contestant === sdk) await sdk.call("end", { sessionId });
    const next = await turn({ sessionId }, BETWEEN_SESSIONS_MS);
    assert.equal(next.request.step, 1);
    const live = await turn({ sessionId, calls: TOOL_CALLS });
    await contestant.call("end", { sessionId });
    const fresh = await turn({ calls: TOOL_CALLS });
    await contestant.call("end", { sessionId: fresh.sessionId });
    return { first: first.toRequestMs, next: next.toRequestMs, live: live.turnMs, fresh: fresh.turnMs };
  }

  try {
    await takeTurns({ host, sdk }, WARM_UP_ROUNDS, measure);
    const rounds = await takeTurns({ host, sdk }, ROUNDS, measure);
    const row = (figure, work, against, target) => {
      const [ours, theirs] = [rounds.host, rounds.sdk].map((results) => results.map((result) => result[figure]));
      return { work, against, unit: "ms", ours, theirs, target };
    };
    yield row("first", "New session, to its first request", "a cold query()", timesLess(2));
    yield row("next", "Next turn, to its first request", "query() with resume", timesLess(4));
    yield row("fresh", `${TOOL_CALLS} tool calls, in a new session`, "a cold query()", atMost(1.15));
    yield row("live", `${TOOL_CALLS} tool calls, in a live session`, "a live query()", atMost(1.15));
  } finally {
    await host.call("close");
    await Promise.all([host.stop(), sdk.stop(), world.provider.close()]);
  }
}
