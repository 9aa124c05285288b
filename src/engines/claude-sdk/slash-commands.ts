const SPENDING = "`roundhouse usage` shows what sessions cost, at each provider's own prices.";
const setting = (name: string): string => `The ${name} is a setting of the session: pass it with your next message.`;

/** Commands whose answer from the SDK would be wrong here, with what to say in its place. */
const REPLACED: ReadonlyMap<string, string> = new Map([
  ["cost", SPENDING],
  ["usage", SPENDING],
  ["stats", SPENDING],
  ["model", setting("model")],
  ["effort", setting("reasoning effort")],
  ["config", "Roundhouse never writes your Claude settings. Its own are in config.json."],
  ["fast", "Fast mode is not available through Roundhouse."],
]);

export function isReplaced(name: string): boolean {
  return REPLACED.has(name);
}

export function replacementFor(text: string): string | undefined {
  return REPLACED.get(/^\/(\S+)/.exec(text.trim())?.[1] ?? "");
}
