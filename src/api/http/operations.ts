import { Hono } from "hono";
import type { HostStats } from "../../sessions/host-stats.ts";
import { createMetrics } from "../metrics.ts";
import { bearerToken } from "./guards.ts";

/** For load balancers and Prometheus, which call a node by its address: the probes tell nothing, and need no token. */
export function operations(stats: HostStats, token: string): Hono {
  const metrics = createMetrics(stats);
  return new Hono()
    .get("/health", (context) => context.json({ status: "ok" }))
    .get("/ready", (context) =>
      stats.checkReady().then(
        () => context.json({ status: "ready" }),
        () => context.json({ status: "unavailable" }, 503),
      ),
    )
    .get("/metrics", bearerToken(token), async (context) =>
      context.body(await metrics.metrics(), 200, { "content-type": metrics.contentType }),
    );
}
