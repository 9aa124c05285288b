export { startScriptedProvider } from "./provider.ts";
export type * from "./script.ts";
