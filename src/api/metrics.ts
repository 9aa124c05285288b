import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import type { StoredEvent } from "../contracts/events.ts";
import type { HostStats, Load } from "../sessions/host-stats.ts";

const GAUGES: Record<keyof Load, [name: string, help: string]> = {
  owned: ["roundhouse_sessions_owned", "Sessions with work under way on this node."],
  subprocesses: ["roundhouse_subprocesses", "Live SDK subprocesses."],
  queued: ["roundhouse_sessions_queued", "Sessions that wait for sessions.maxLive."],
};

/** This process's Prometheus metrics, counted from the events that it stores. */
export function createMetrics(stats: HostStats): Registry {
  const registry = new Registry();
  const registers = [registry];
  const counter = (name: string, help: string, ...labelNames: string[]): Counter =>
    new Counter({ name: `roundhouse_${name}_total`, help, labelNames, registers });

  const events = counter("events", "Events stored, retries and fallbacks among them.", "type");
  const turns = counter("turns", "Turns ended.", "outcome");
  const dialogs = counter("dialogs", "Dialogs resolved.", "outcome");
  const requests = counter("model_requests", "Model requests that used tokens.", "model");
  const tokens = counter("tokens", "Tokens used.", "model", "kind");
  const cost = counter("cost_usd", "Dollars spent, on models whose price is known.", "model");
  const duration = new Histogram({
    name: "roundhouse_turn_seconds",
    help: "How long turns took.",
    buckets: [1, 5, 15, 60, 300, 1800],
    registers,
  });
  for (const [key, [name, help]] of Object.entries(GAUGES)) {
    const gauge: Gauge = new Gauge({
      name,
      help,
      registers,
      collect: () => gauge.set(stats.load()[key as keyof Load]),
    });
  }
  collectDefaultMetrics({ register: registry });

  stats.onStored((event: StoredEvent) => {
    events.inc({ type: event.type });
    if (event.type === "dialog_resolved") dialogs.inc({ outcome: event.outcome });
    if (event.type === "result") {
      turns.inc({ outcome: event.outcome });
      duration.observe(event.durationMs / 1000);
    }
    if (event.type !== "usage") return;
    const { model, costUsd } = event;
    requests.inc({ model });
    for (const [kind, count] of Object.entries(event.tokens)) tokens.inc({ model, kind }, count);
    if (costUsd !== null) cost.inc({ model }, costUsd);
  });
  return registry;
}
