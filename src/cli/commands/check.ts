import type { Command } from "commander";
import { RoundhouseError } from "../../contracts/errors.ts";
import { addUsage, NO_USAGE, type UsageTotals } from "../../contracts/ledger.ts";
import { askThrough } from "../../gateway/ask-through.ts";
import type { RouteEvent } from "../../gateway/route.ts";
import type { ResolvedModel } from "../../providers/resolved.ts";
import { createGateway } from "../../wiring/create-gateway.ts";
import { type Finding, probe } from "../check/probes.ts";
import { plainText } from "../plain-text.ts";

/** Enough to get past a blip. Someone is watching, so a lasting failure is reported soon. */
const RETRY_POLICY = { maxAttempts: 2, maxRetryAfterMs: 10_000 };
const NAME_WIDTH = 18;

export function register(program: Command): void {
  program
    .command("check")
    .description("send a model six small requests, and report what it can do")
    .argument("<model>", "a reference, such as deepseek/deepseek-flash")
    .option("--json", "print JSON")
    .addHelpText("after", "\nExits with 1 if a check fails. A warning is a lack that sessions can live with.")
    .action(check);
}

async function check(reference: string, { json }: { json?: boolean }): Promise<void> {
  const print = (text: string): void => (json ? undefined : console.log(plainText(text)));
  const findings: Finding[] = [];
  // A retry can hide a bad key behind a good one.
  const notes = new Set<string>();
  let usage = NO_USAGE;
  const onEvent = (event: RouteEvent): void => {
    if (event.type === "retry" && event.delayMs === 0) notes.add(`Another key was tried after this: ${event.error}`);
    if (event.type === "notice") notes.add(event.text);
    if (event.type !== "usage") return;
    const { tokens, costUsd } = event;
    usage = addUsage(usage, { requests: 1, tokens, costUsd, unpricedRequests: costUsd === null ? 1 : 0 });
  };

  const gateway = await createGateway({ retryPolicy: RETRY_POLICY });
  try {
    // No other model may answer in its place.
    const route = await gateway.openRoute({ model: reference, background: reference, fallback: [], onEvent });
    const { model } = route.routing;
    if (model.provider.passThrough) {
      throw new RoundhouseError("invalid_input", `${reference} uses Claude Code's login, which check does not hold.`, {
        remedy: `Try it with \`roundhouse run -m ${reference} "Say hello"\`.`,
      });
    }
    print(`${describeModel(model)}\n`);
    for await (const finding of probe((fields) => askThrough(route, fields), model)) {
      findings.push(finding);
      print(describeFinding(finding));
    }
    const ok = findings.every(({ status }) => status !== "fail");
    const { provider, contextWindow, maxOutput, limitsFrom } = model;
    const facts = { model: model.reference, format: provider.format, contextWindow, maxOutput, limitsFrom };
    if (json) console.log(JSON.stringify({ ok, ...facts, findings, notes: [...notes], usage }, null, 2));
    for (const line of [...notes, ...(usage.requests > 0 ? [describeUsage(usage)] : [])]) print(`\n${line}`);
    if (!ok) process.exitCode = 1;
  } finally {
    await gateway.close();
  }
}

function describeModel({ reference, provider, contextWindow, limitsFrom }: ResolvedModel): string {
  const source = limitsFrom === "assumed" ? limitsFrom : `from the ${limitsFrom}`;
  return `${reference}: ${provider.format}, with a window of ${contextWindow.toLocaleString("en-US")} tokens (${source})`;
}

function describeFinding({ name, status, detail, remedy }: Finding): string {
  const head = `${status === "fail" ? "FAIL" : status}  ${name.padEnd(NAME_WIDTH)}`;
  return remedy ? `${head}${detail}\n${" ".repeat(head.length)}${remedy}` : head + detail;
}

function describeUsage({ tokens, costUsd }: UsageTotals): string {
  const total = tokens.input + tokens.cacheRead + tokens.cacheWrite + tokens.output;
  const cost = costUsd === null ? "at an unknown price" : `and cost $${costUsd.toFixed(4)}`;
  return `The check used ${total.toLocaleString("en-US")} tokens ${cost}.`;
}
