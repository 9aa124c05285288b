import { Hono } from "hono";
import type { Vitals } from "../../sessions/vitals.ts";
import { createMetrics } from "../metrics.ts";
import { bearerToken } from "./guards.ts";

/** For load balancers and Prometheus, which call a node by its address: the probes tell nothing, and need no token. */
export function operations(vitals: Vitals, token: string): Hono {
  const metrics = createMetrics(vitals);
  return new Hono()
    .get("/health", (context) => context.json({ status: "ok" }))
    .get("/ready", (context) =>
      vitals.checkReady().then(
        () => context.json({ status: "ready" }),
        () => context.json({ status: "unavailable" }, 503),
      ),
    )
    .get("/metrics", bearerToken(token), async (context) =>
      context.body(await metrics.metrics(), 200, { "content-type": metrics.contentType }),
    );
}
