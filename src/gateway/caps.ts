import type { ConfigSource } from "../config/config-source.ts";
import { RoundhouseError } from "../contracts/errors.ts";
import type { ResolvedModel } from "../providers/resolved.ts";
import type { Call } from "./call.ts";
import type { Ledger } from "./ledger.ts";

/**
 * Throws if a spending cap forbids a request to this model. The ledger is the only count, so a cap holds across
 * processes and restarts. Requests already in flight finish, and may pass the cap by their own cost.
 */
export async function checkCaps({ services, sessionId }: Call, model: ResolvedModel): Promise<void> {
  const { config, providers, ledger } = services;
  const { dayUsd } = config.current.caps;
  const sessionUsd = sessionId === undefined ? undefined : config.current.caps.sessionUsd;
  if (sessionUsd === undefined && dayUsd === undefined) return;
  const file = config.file ?? "the config";

  if (!providers.hasPrice(model)) {
    if (model.provider.local || !model.provider.auth.billedByToken) return;
    throw new RoundhouseError("spending_cap", `A spending cap is set, but ${model.reference} has no known price.`, {
      reason: "unknown_price",
      params: { model: model.reference },
      remedy:
        `Give the model a "price" in ${file}, in dollars per million tokens, or remove "caps". ` +
        "For a new model, `roundhouse models --refresh` may bring its price.",
    });
  }
  await checkSpending(config, ledger, sessionId);
}

/** Throws if a cap is reached. */
export async function checkSpending(
  config: ConfigSource,
  ledger: Pick<Ledger, "spent">,
  sessionId: string | undefined,
): Promise<void> {
  const { sessionUsd, dayUsd } = config.current.caps;
  const file = config.file ?? "the config";
  if (sessionUsd !== undefined && sessionId !== undefined) {
    const remedy = `Raise caps.sessionUsd in ${file}, or start a new session.`;
    check("session", sessionUsd, await ledger.spent({ sessionId }), remedy);
  }
  if (dayUsd !== undefined) {
    const remedy = `Raise caps.dayUsd in ${file}, or wait until midnight.`;
    check("day", dayUsd, await ledger.spent({ since: new Date().setHours(0, 0, 0, 0) }), remedy);
  }
}

function check(cap: "session" | "day", capUsd: number, spentUsd: number, remedy: string): void {
  if (spentUsd < capUsd) return;
  const whose = cap === "day" ? "Today's" : "This session's";
  const problem = `${whose} spending cap of ${dollars(capUsd)} is reached: ${dollars(spentUsd)} is spent.`;
  throw new RoundhouseError("spending_cap", problem, {
    remedy,
    reason: `${cap}_cap_reached`,
    params: { capUsd, spentUsd },
  });
}

function dollars(amount: number): string {
  return amount.toLocaleString("en-US", { style: "currency", currency: "USD", maximumFractionDigits: 6 });
}
