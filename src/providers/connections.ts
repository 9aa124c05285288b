import { readFileSync } from "node:fs";
import { Agent, type AgentOptions, type ClientRequest, type RequestOptions, request } from "node:http";
import type { SecureContext } from "node:tls";
import type { Environment } from "../contracts/environment.ts";
import { proxyFor } from "./proxy-choice.ts";

/** Starts a request on a kept connection to one origin. */
export type Connector = (url: URL, options: RequestOptions) => ClientRequest;

/** `timeout` closes only idle sockets, before the minute after which load balancers tend to drop them. */
const KEEP_ALIVE: AgentOptions = { keepAlive: true, timeout: 50_000, maxFreeSockets: 256 };
const ABANDONED = Symbol("abandoned");
const CA_VARIABLES = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"];

/** Keeps a pool of connections for each origin. TLS and the proxy libraries load when an origin needs them. */
export class Connections {
  readonly #env: Environment;
  readonly #connectors = new Map<string, Promise<Connector>>();
  readonly #agents: Agent[] = [];
  #trust: Promise<SecureContext | undefined> | undefined;

  constructor(env: Environment) {
    this.#env = env;
  }

  to(url: URL): Promise<Connector> {
    const connector = this.#connectors.get(url.origin) ?? this.#open(url);
    this.#connectors.set(url.origin, connector);
    return connector;
  }

  close(): void {
    for (const agent of this.#agents) agent.destroy();
  }

  async #open(origin: URL): Promise<Connector> {
    const proxy = proxyFor(origin, this.#env);
    const https = origin.protocol === "https:" ? await import("node:https") : undefined;
    if (https || proxy?.protocol === "https:") this.#trust ??= trustedAuthorities(this.#env);
    const secureContext = await this.#trust;
    const options = { ...KEEP_ALIVE, secureContext };
    let agent: Agent;
    if (!proxy) agent = new (https?.Agent ?? Agent)(options);
    else if (https) agent = closesAbandoned(new (await import("https-proxy-agent")).HttpsProxyAgent(proxy, options));
    else agent = closesAbandoned(new (await import("http-proxy-agent")).HttpProxyAgent(proxy, options));
    this.#agents.push(agent);
    // A proxy agent's own TLS options are for the proxy; the request's are for the origin behind it.
    const shared = { agent, secureContext };
    return (url, perRequest) => (https?.request ?? request)(url, { ...perRequest, ...shared });
  }
}

/** Calls `listener` unless the request has its connection in time, with its proxy's tunnel and TLS handshake. */
export function onSlowConnect(outgoing: ClientRequest, limitMs: number, listener: () => void): void {
  if (outgoing.reusedSocket) return;
  const timer = setTimeout(listener, limitMs).unref();
  const stop = (): void => clearTimeout(timer);
  outgoing.once("response", stop).once("error", stop).once(ABANDONED, stop);
  outgoing.once("socket", (socket) => {
    // A second name server is asked only after five seconds, which must leave time to connect.
    socket.once("lookup", () => timer.refresh());
    if ("encrypted" in socket) socket.once("secureConnect", stop);
    else if (socket.connecting) socket.once("connect", stop);
    else stop();
  });
}

/** Ends a request, even one that still waits for its proxy. */
export function abandon(outgoing: ClientRequest, error: Error): void {
  outgoing.destroy(error).emit(ABANDONED);
}

interface ProxyAgent extends Agent {
  connectOpts: object;
  connect(outgoing: ClientRequest, options: never): Promise<unknown>;
}

/** Until the proxy answers, its socket is not the request's. Left open, it would keep the process from ending. */
function closesAbandoned(agent: ProxyAgent): Agent {
  const connect = agent.connect.bind(agent);
  agent.connect = (outgoing, options) => {
    const controller = new AbortController();
    const abort = (): void => controller.abort();
    outgoing.once(ABANDONED, abort);
    // The agent opens its socket before it first waits, so no other request sees this signal.
    agent.connectOpts = { ...agent.connectOpts, signal: controller.signal };
    return connect(outgoing, options).finally(() => outgoing.off(ABANDONED, abort));
  };
  return agent;
}

/** Node's own authorities and those that the environment adds. Undefined where it adds none. */
async function trustedAuthorities(env: Environment): Promise<SecureContext | undefined> {
  const extra = CA_VARIABLES.flatMap((name) => {
    try {
      return env[name] ? [readFileSync(env[name], "utf8")] : [];
    } catch {
      // As in Node itself: a stale variable must not cut off providers with public certificates.
      return [];
    }
  });
  if (extra.length === 0) return undefined;
  const { createSecureContext, rootCertificates } = await import("node:tls");
  return createSecureContext({ ca: [...rootCertificates, ...extra] });
}
