import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import { quickSet } from "./test/support/quick-set.ts";
import { skipReporter } from "./test/support/skip-reporter.ts";

const quick = quickSet(fileURLToPath(new URL(".", import.meta.url)));

const shared = {
  setupFiles: ["test/support/setup.ts"],
  // Many tests start the real SDK. The limits only catch hangs; speed is the benchmark's business.
  testTimeout: 120_000,
  hookTimeout: 120_000,
  expect: { requireAssertions: true, poll: { timeout: 60_000, interval: 25 } },
};
const built = { include: ["test/**/*.test.ts"], exclude: quick, globalSetup: ["test/support/fresh-build.ts"] };

export default defineConfig({
  test: {
    reporters: ["default", skipReporter],
    // Tests wait on other processes for much of their time. The cap keeps within Postgres's 100 connections.
    maxWorkers: Math.min(availableParallelism() + 2, 8),
    projects: [
      { test: { name: "built", ...shared, ...built } },
      { test: { name: "quick", ...shared, include: quick } },
    ],
  },
});
