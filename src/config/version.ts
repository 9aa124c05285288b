import { createRequire } from "node:module";

/** Of this package. It is found by name, since a bundle puts this file at another depth. */
export const VERSION: string = createRequire(import.meta.url)("roundhouse-agent/package.json").version;
