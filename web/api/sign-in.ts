import { exchangeLaunchCode } from "../../src/client/index.ts";
import { toErrorInfo } from "../../src/contracts/errors.ts";
import { TOKEN_KEY } from "./client.ts";

const launchCode = (): string | null => new URLSearchParams(location.hash.slice(1)).get("code");

/** Spends the launch code in the address, even when already signed in. Gives the reason if it was refused. */
export async function signIn(): Promise<string | undefined> {
  addEventListener("hashchange", () => launchCode() && location.reload());
  addEventListener("storage", ({ key }) => key === TOKEN_KEY && location.reload());
  const code = launchCode();
  if (!code) return undefined;
  history.replaceState(null, "", location.pathname + location.search);
  try {
    localStorage.setItem(TOKEN_KEY, await exchangeLaunchCode(location.origin, code));
    return undefined;
  } catch (error) {
    return toErrorInfo(error).message;
  }
}
