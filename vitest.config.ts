import { defineConfig } from "vitest/config";
import { skipReporter } from "./test/support/skip-reporter.ts";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    reporters: ["default", skipReporter],
    setupFiles: ["test/support/setup.ts"],
    // Many tests start the real SDK. The limits only catch hangs; speed is the benchmark's business.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { requireAssertions: true, poll: { timeout: 60_000, interval: 25 } },
    maxWorkers: "100%",
  },
});
