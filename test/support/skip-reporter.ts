import type { Reporter, TestModule } from "vitest/node";

/** Vitest's own report counts the skipped tests, but does not say what they lacked. */
export const skipReporter: Reporter = {
  onTestRunEnd(modules: readonly TestModule[]) {
    const counts = new Map<string, number>();
    for (const test of modules.flatMap((module) => [...module.children.allTests()])) {
      const result = test.result();
      if (result.state === "skipped" && result.note) counts.set(result.note, (counts.get(result.note) ?? 0) + 1);
    }
    for (const [note, count] of counts) console.log(`Skipped ${count}: ${note}`);
  },
};
