export { DIALECTS, type Dialect, type DialectName } from "./dialects.ts";
export { startScriptedProvider } from "./provider.ts";
export type { ScriptedError } from "./refusal.ts";
export type * from "./script.ts";
