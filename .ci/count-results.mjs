// Adds up Vitest's JSON reports. A skipped test, or a file that could not be run, counts as a failure.
import { existsSync, readFileSync } from "node:fs";

let passed = 0;
let failed = 0;
for (const path of process.argv.slice(2)) {
  const files = existsSync(path) ? JSON.parse(readFileSync(path, "utf8")).testResults : [];
  if (files.length === 0) failed++;
  for (const { name, status, assertionResults } of files) {
    const bad = assertionResults.filter((test) => test.status !== "passed");
    for (const test of bad) console.log(`${test.status}: ${name}: ${test.fullName}`);
    passed += assertionResults.length - bad.length;
    failed += bad.length || (status === "passed" ? 0 : 1);
  }
}
console.log(`${passed} passed, ${failed} failed`);
process.exitCode = failed === 0 ? 0 : 1;
