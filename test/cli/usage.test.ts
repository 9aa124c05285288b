import { expect, test } from "vitest";
import { ledgerEntry, open } from "../store/support.ts";
import { runCli } from "../support/cli.ts";
import { createSandbox } from "../support/sandbox.ts";

test("shows spending as a table, JSON and CSV, where an unknown cost stays unknown and a label stays text", async () => {
  const sandbox = createSandbox();
  const { ledger } = await open({ home: sandbox.home });
  const at = Date.now();
  await ledger.add([
    ledgerEntry({ at, keyLabel: "=team", costUsd: 1.25 }),
    ledgerEntry({ at, keyLabel: "spare", costUsd: null }),
    ledgerEntry({ at: at - 9 * 86_400_000, keyLabel: "=team", costUsd: 7 }),
  ]);
  const show = async (...more: string[]) =>
    (await runCli(sandbox, ["usage", "--by", "key", "--since", "7d", ...more])).stdout;
  const [table, json, csv] = await Promise.all([show(), show("--json"), show("--csv")]);
  expect(JSON.parse(json).total).toMatchObject({ requests: 2, costUsd: 1.25, unpricedRequests: 1 });
  expect(table).toMatch(/=team.*\$1\.25/);
  expect(table).toMatch(/spare.*unknown/);
  expect(csv).toMatch(/=team.*1\.25/);
  expect(csv).not.toMatch(/(^|,)"?=/m);
});
