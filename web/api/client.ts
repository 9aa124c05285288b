import { type Client, createClient, type HttpClient } from "../../src/client/index.ts";
import { hasErrorCode } from "../../src/contracts/errors.ts";

/** The token lives in the origin's own storage. A cookie would also go to every other port of this host. */
export const TOKEN_KEY = "roundhouse.token";

export function token(): string | null {
  return localStorage.getItem(TOKEN_KEY);
}

export function signOut(): void {
  localStorage.removeItem(TOKEN_KEY);
  location.reload();
}

export function signOutIfRefused(error: unknown): void {
  // A command may itself fail as `unauthorized`, as when a provider refuses a key, so ask the server about the token.
  if (!hasErrorCode(error, "unauthorized")) return;
  connect()
    .call("trust:list", {})
    .catch((refusal: unknown) => hasErrorCode(refusal, "unauthorized") && signOut());
}

function connect(): HttpClient {
  return createClient({ baseUrl: location.origin, token: token() ?? "" });
}

function refused(error: unknown): never {
  signOutIfRefused(error);
  throw error;
}

/** Runs one command of the API. */
export const call: Client["call"] = (name, input) => connect().call(name, input).catch(refused);

export const exportFile: HttpClient["exportFile"] = (id, format) => connect().exportFile(id, format).catch(refused);

export const importFile: HttpClient["importFile"] = (file, to) => connect().importFile(file, to).catch(refused);

export const openEvents: Client["events"] = (options) => connect().events(options);
