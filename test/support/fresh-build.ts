import type { TestProject } from "vitest/node";
import { buildIfStale } from "../../scripts/dist.mjs";

/** The store's worker, the CLI and the web app run from dist/, however the tests were started. */
export default async function setup(project: TestProject) {
  await buildIfStale();
  project.onTestsRerun(buildIfStale);
}
