import type { Environment } from "../contracts/environment.ts";
import { RoundhouseError } from "../contracts/errors.ts";
import { isInSubnet, isLoopback } from "./addresses.ts";

/** The proxy that the environment names for a URL, by curl's rules. */
export function proxyFor(url: URL, env: Environment): URL | undefined {
  const names = [`${url.protocol.slice(0, -1)}_proxy`, "all_proxy"].flatMap((name) => [name, name.toUpperCase()]);
  const variable = names.find((name) => env[name]?.trim());
  if (!variable || isLoopback(url.hostname)) return undefined;
  const exemptions = (env.no_proxy || env.NO_PROXY || "").toLowerCase().split(/[\s,]+/);
  if (exemptions.some((entry) => exempts(entry, url))) return undefined;

  const value = env[variable]?.trim() ?? "";
  const address = value.includes("://") ? value : `http://${value}`;
  if (/^https?:/i.test(address) && URL.canParse(address)) return new URL(address);
  // The value is not quoted: it may hold a password.
  throw new RoundhouseError("invalid_config", `${variable} is not the URL of an HTTP or HTTPS proxy`, {
    remedy: `Set it like http://proxy.example.com:8080, or add ${url.hostname} to NO_PROXY.`,
  });
}

function exempts(entry: string, { hostname, port, protocol }: URL): boolean {
  if (entry === "*" || `[${entry}]` === hostname) return true;
  if (entry.includes("/")) return isInSubnet(hostname, entry);
  const [, host, onlyPort] = /^\*?\.?(.+?)(?::(\d+))?$/.exec(entry) ?? [];
  if (onlyPort && onlyPort !== (port || (protocol === "https:" ? "443" : "80"))) return false;
  return host !== undefined && (hostname === host || hostname.endsWith(`.${host}`));
}
