import { RoundhouseError } from "../contracts/errors.ts";
import { resolveApiKey, variableOf } from "./api-key.ts";

/** The key in what was copied from a web page, a mail, a `.env` file or a curl command. */
export function readPastedKey(pasted: string): string {
  const key = pasted
    .replace(/\p{Cf}/gu, "")
    .split(/[\r\n]/)
    .map((line) => line.trim())
    .join("")
    .replace(/^(export\s+)?[A-Z\d_]*(KEY|TOKEN)\s*=\s*(?=[^=])/, "")
    .replace(/^["'`“‘](.*)["'`”’]$/, "$1")
    .replace(/^Bearer\s+/i, "")
    .trim();
  if (key !== "" && variableOf(key) === undefined) return resolveApiKey(key, {});
  throw new RoundhouseError("invalid_input", "That is not an API key", {
    remedy: 'Paste the key itself. To use an environment variable, name it in the config as "apiKey".',
  });
}
