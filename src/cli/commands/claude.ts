import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import type { Settings } from "@anthropic-ai/claude-agent-sdk";
import type { Command } from "commander";
import { RoundhouseError } from "../../contracts/errors.ts";
import { confinement } from "../../engines/claude-sdk/confinement.ts";
import { routingSettings, sdkEnvironment } from "../../engines/claude-sdk/environment.ts";
import { buildProviderEnv } from "../../engines/claude-sdk/provider-env.ts";
import { checkWindow } from "../../engines/claude-sdk/window.ts";
import { routingNotices } from "../../engines/routing-notices.ts";
import { Restrictions } from "../../engines/rules/restrictions.ts";
import { Reaper } from "../../processes/reaper.ts";
import type { ResolvedModel } from "../../providers/resolved.ts";
import type { Core } from "../../wiring/core.ts";
import { claudeBinary } from "../claude-binary.ts";
import { withSettings } from "../claude-settings.ts";
import { writeGuardPlugin } from "../guard-plugin.ts";
import { showRouteEvent } from "../route-events.ts";

type Exit = [code: number | null, signal: NodeJS.Signals | null];

const FORWARDED_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export function register(program: Command): void {
  program
    .command("claude")
    .description("start the stock Claude Code terminal on any model")
    .option("-m, --model <reference>", "provider/model (default: agentDefaults.model)")
    .argument("[arguments...]", "for Claude Code, after --")
    .action(runClaude);
}

async function runClaude(args: string[], { model }: { model?: string }): Promise<void> {
  const { openCore } = await import("../../wiring/core.ts");
  const core = await openCore();
  const reaper = new Reaper(core.logger);
  try {
    const child = await startClaude(core, reaper, model ?? core.providers.defaultModel(), args);
    const [code, signal] = await exitOf(child);
    process.exitCode = code ?? 1;
    if (signal) process.once("exit", () => process.kill(process.pid, signal));
  } finally {
    reaper.close();
    await core.close();
  }
}

async function startClaude(
  core: Core,
  reaper: Reaper,
  model: string | undefined,
  args: string[],
): Promise<ChildProcess> {
  if (model === undefined) {
    throw new RoundhouseError("invalid_config", "No model is chosen.", {
      remedy: "Add -m provider/model, or set agentDefaults.model in the config. `roundhouse models` lists them.",
    });
  }
  // A line of ours would tear Claude Code's screen, which it draws unless it only prints.
  const onEvent = args.includes("-p") || args.includes("--print") ? showRouteEvent : () => {};
  const providerEnv = await buildProviderEnv(core.gateway, { model, onEvent });
  const routing = providerEnv.route?.routing ?? (await core.providers.resolveRouting({ model }));
  checkWindow(routing.model);
  routingNotices(routing).forEach(showRouteEvent);
  // The terminal asks the user to approve each new API key. The same token travels as ANTHROPIC_AUTH_TOKEN.
  const { ANTHROPIC_API_KEY: _key, ...env } = await sdkEnvironment(core, providerEnv);
  const guarded = await withGuards(args, core, routing.model, routingSettings(providerEnv, env));

  const family = reaper.newTree();
  const child = spawn(claudeBinary(), guarded, { stdio: "inherit", env: { ...env, ...family.env } });
  family.adopt(child);
  // When it ends by itself, it has ended its own commands, and spared those it was asked to leave running.
  return child.once("exit", (_code, signal) => signal ?? family.release());
}

/** Claude Code asks about trust itself, so only the data folder and the route need guarding. */
async function withGuards(
  args: string[],
  { home }: Core,
  { webSearch, claude }: ResolvedModel,
  routing: Settings,
): Promise<string[]> {
  const surroundings = {
    cwd: process.cwd(),
    additionalDirectories: [],
    trusted: true,
    home,
    sandbox: false,
    env: process.env,
    restrictions: await Restrictions.read({ cwd: process.cwd(), env: process.env }),
  };
  const { settings } = await confinement(surroundings);
  // Whether the project's allow rules apply is for Claude Code's own trust to say.
  const { allow: _, ...permissions } = settings.permissions ?? {};
  // The terminal starts in auto mode, which counts on Anthropic's servers to check each command.
  const disableAutoMode = claude ? undefined : "disable";
  // No setting of the user's can take these away.
  const denied = [...(permissions.deny ?? []), ...(webSearch ? [] : ["WebSearch"])];
  return [
    ...denied.map((rule) => `--disallowedTools=${rule}`),
    `--plugin-dir=${await writeGuardPlugin(home)}`,
    ...(await withSettings(args, { ...routing, permissions, disableAutoMode }, home)),
  ];
}

/** The gateway must outlive Claude Code, so a signal goes to it and leaves this process be. */
async function exitOf(child: ChildProcess): Promise<Exit> {
  // On Windows the console tells every process, and a signal would kill outright.
  const forward = (signal: NodeJS.Signals): boolean => process.platform !== "win32" && child.kill(signal);
  for (const signal of FORWARDED_SIGNALS) process.on(signal, forward);
  try {
    return (await once(child, "exit")) as Exit;
  } finally {
    for (const signal of FORWARDED_SIGNALS) process.off(signal, forward);
  }
}
