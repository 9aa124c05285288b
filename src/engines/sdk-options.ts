import type { CanUseTool, Options } from "@anthropic-ai/claude-agent-sdk";
import { z } from "zod";
import { parseInput, RoundhouseError } from "../contracts/errors.ts";

/** An option that a session takes. */
interface AcceptedOption<Value> {
  /**
   * `stored`: kept with the session, so it holds in every process. `guard`: cannot be stored, so the session runs only
   * where it is given again. `live`: is not stored either, and nothing is allowed by its absence.
   */
  place: "stored" | "guard" | "live";
  schema: z.ZodType;
  /** Of a `guard`: whether this value guards anything. Default: any that is not empty. */
  guards?(value: Value): boolean;
  /** For a restriction: the value that keeps to both. It then also holds for the sessions below. */
  narrow?(own: Value, other: Value): Value;
  /** An export holds its `value`, which can only narrow, or just its `name`, as a guard. Default: neither. */
  exported?: "value" | "name";
  /** The light engine refuses it. */
  sdkOnly?: true;
}

/** An option that is refused, and what to do instead. */
interface RefusedOption {
  place: "host";
  remedy: string;
}

const names = z.array(z.string());
const record = z.record(z.string(), z.unknown());
const owned = (remedy: string): RefusedOption => ({ place: "host", remedy });
const common = <Item>(own: Item[], other: Item[]): Item[] => own.filter((item) => other.includes(item));
const isToolList = (tools: Options["tools"]): tools is string[] => Array.isArray(tools) && !tools.includes("default");

const SETTING = owned("Give the session its own cwd, model, effort, permissionMode or title.");
const HISTORY = owned("The host keeps the conversation: use sessions.open, session.fork or session.edit.");
const PROCESS = owned("The host starts and reads the subprocess.");
const DIALOGS = owned("Answer with onPermission, onQuestion or canUseTool.");
const OWN_QUERY = owned("Sessions do not take it. Use it in your own query(), with buildProviderEnv.");
const RULES = owned("Use disallowedTools, allowedTools, hooks or settingSources.");
const CAPS = owned('Set "caps" in the config.');

/** Every option of the SDK. The compiler names one that an upgrade adds. */
const TABLE = {
  tools: {
    place: "stored",
    schema: z.union([names, z.object({ type: z.literal("preset"), preset: z.string() })]),
    narrow: (own, other) => (isToolList(other) ? (isToolList(own) ? common(own, other) : other) : own),
    exported: "value",
  },
  disallowedTools: {
    place: "stored",
    schema: names,
    narrow: (own, other) => [...new Set([...own, ...other])],
    exported: "value",
  },
  maxTurns: { place: "stored", schema: z.int().positive(), narrow: Math.min, exported: "value" },
  strictMcpConfig: { place: "stored", schema: z.boolean(), narrow: (own, other) => own || other, exported: "value" },
  // A file must not be able to turn off the hooks of whoever imports it.
  settingSources: {
    place: "stored",
    schema: z.array(z.enum(["user", "project", "local"])),
    narrow: common,
    exported: "name",
  },
  systemPrompt: { place: "stored", schema: z.union([z.string(), names, record]) },
  allowedTools: { place: "stored", schema: names },
  additionalDirectories: { place: "stored", schema: names },
  agents: { place: "stored", schema: record, sdkOnly: true },
  plugins: { place: "stored", schema: z.array(record), exported: "name", sdkOnly: true },
  outputFormat: { place: "stored", schema: record, sdkOnly: true },

  canUseTool: {
    place: "guard",
    schema: z.custom((value) => typeof value === "function", "must be a function"),
    narrow: askBoth,
  },
  hooks: {
    place: "guard",
    schema: z.record(z.string(), z.array(record).optional()),
    narrow: (own, other) => {
      const events = Object.keys({ ...own, ...other }) as (keyof typeof own)[];
      return Object.fromEntries(events.map((event) => [event, [...(other[event] ?? []), ...(own[event] ?? [])]]));
    },
    sdkOnly: true,
  },
  // These two may hold secrets. A variable that is taken away is one that the agent is not to see.
  env: {
    place: "guard",
    schema: z.record(z.string(), z.string().optional()),
    guards: (env) => Object.values(env).some((value) => !value),
  },
  mcpServers: { place: "live", schema: record, sdkOnly: true },

  cwd: SETTING,
  model: SETTING,
  effort: SETTING,
  thinking: SETTING,
  maxThinkingTokens: SETTING,
  permissionMode: SETTING,
  allowDangerouslySkipPermissions: SETTING,
  title: SETTING,
  continue: HISTORY,
  resume: HISTORY,
  resumeSessionAt: HISTORY,
  resumeDropsTurn: HISTORY,
  forkSession: HISTORY,
  sessionId: HISTORY,
  persistSession: HISTORY,
  sessionStore: HISTORY,
  sessionStoreFlush: HISTORY,
  loadTimeoutMs: HISTORY,
  executable: PROCESS,
  executableArgs: PROCESS,
  extraArgs: PROCESS,
  pathToClaudeCodeExecutable: PROCESS,
  spawnClaudeCodeProcess: PROCESS,
  stderr: PROCESS,
  mcpServersDelivery: PROCESS,
  pluginDelivery: PROCESS,
  settingsDelivery: PROCESS,
  includePartialMessages: PROCESS,
  includeHookEvents: PROCESS,
  forwardSubagentText: PROCESS,
  permissionPromptToolName: DIALOGS,
  permissionPrompts: DIALOGS,
  askWhenAutoModeCannotCheck: DIALOGS,
  onUserDialog: DIALOGS,
  supportedDialogKinds: DIALOGS,
  settings: RULES,
  managedSettings: RULES,
  skills: RULES,
  maxBudgetUsd: CAPS,
  taskBudget: CAPS,
  abortController: owned("Give send a signal, or call session.interrupt."),
  enableFileCheckpointing: owned("Use session.undoFiles."),
  fallbackModel: owned('Set "agentDefaults.fallback" in the config.'),
  projectConfigRoot: owned("A project's setup applies once host.trust has its folder."),
  sandbox: owned('Set "sandbox" in the config.'),
  verbatimPrompts: owned('Send the message with origin "remote".'),
  agent: OWN_QUERY,
  agentProgressSummaries: OWN_QUERY,
  betas: OWN_QUERY,
  debug: OWN_QUERY,
  debugFile: OWN_QUERY,
  onElicitation: OWN_QUERY,
  perTaskStopAffordance: OWN_QUERY,
  planModeInstructions: OWN_QUERY,
  promptSuggestions: OWN_QUERY,
  toolAliases: OWN_QUERY,
  toolConfig: OWN_QUERY,
} satisfies { [Name in keyof Options]-?: AcceptedOption<NonNullable<Options[Name]>> | RefusedOption };

type AcceptedName = {
  [Name in keyof typeof TABLE]: (typeof TABLE)[Name] extends RefusedOption ? never : Name;
}[keyof Options];

/** What an app may set of the SDK's options. Routing and persistence stay with the host. */
export type SessionSdkOptions = Pick<Options, AcceptedName>;

/** Changes to a session's options: one that is left out stays as it is, and `null` removes one. */
export type SdkOptionChanges = { [Name in AcceptedName]?: Options[Name] | null };

/** An option with its row of the table. */
export type PlacedOption = AcceptedOption<unknown> & { name: string; value: unknown };

const ROWS = new Map(Object.entries(TABLE as Record<string, AcceptedOption<unknown> | RefusedOption>));

/** The options that are set. Throws, by name, for one that a session does not take. */
export function placed(options: SdkOptionChanges = {}): PlacedOption[] {
  return Object.entries(options)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => {
      const row = ROWS.get(name);
      if (!row) {
        const taken = [...ROWS].flatMap(([each, { place }]) => (place === "host" ? [] : each));
        throw new RoundhouseError("invalid_input", `sdkOptions.${name} is no option of the SDK`, {
          remedy: `A session takes ${taken.join(", ")}.`,
        });
      }
      if (row.place === "host") {
        throw new RoundhouseError("unsupported", `A session cannot honour sdkOptions.${name}`, { remedy: row.remedy });
      }
      if (value !== null) parseInput(row.schema, value, `sdkOptions.${name}`);
      return { ...row, name, value };
    });
}

export function toOptions(options: PlacedOption[]): SessionSdkOptions {
  return Object.fromEntries(options.flatMap(({ name, value }) => (value === null ? [] : [[name, value]])));
}

export function isEmpty(value: unknown): boolean {
  return typeof value === "object" && Object.keys(value ?? {}).length === 0;
}

/** `over` takes the place of `base`, except that the restrictions of both hold. */
export function layered(base: SessionSdkOptions = {}, over: SessionSdkOptions = {}): SessionSdkOptions {
  const laid = placed(over).map((option) => {
    const own = base[option.name as AcceptedName];
    return own !== undefined && option.narrow ? { ...option, value: option.narrow(own, option.value) } : option;
  });
  return { ...base, ...toOptions(laid) };
}

/** `other` judges the input as `own` has left it, and either may refuse. */
function askBoth(own: CanUseTool, other: CanUseTool): CanUseTool {
  return async (toolName, input, about) => {
    const first = await own(toolName, input, about);
    if (first?.behavior === "deny") return first;
    const updatedInput = first?.updatedInput ?? input;
    const second = await other(toolName, updatedInput, about);
    if (second?.behavior !== "allow") return second;
    return first && { ...first, ...second, updatedInput: second.updatedInput ?? updatedInput };
  };
}
