import { ProtocolError, ProtocolErrorCode, type VersionNegotiationOptions } from "@modelcontextprotocol/client";
import type { Endpoint } from "./endpoint.ts";

/** Some older servers never answer a method that they do not know. */
const PROBE_MS = 3000;

/** The ways to agree on a version of the protocol. Servers from 2026-07-28 on are asked; older ones are greeted. */
export const HANDSHAKES = {
  ask: { mode: "auto", probe: { timeoutMs: PROBE_MS } },
  askAndWait: { mode: "auto" },
  greet: { mode: "legacy" },
} satisfies Record<string, VersionNegotiationOptions>;

export type Handshake = keyof typeof HANDSHAKES;

/** The SSE transport ended before the newer protocol began. */
export function firstHandshake({ transport }: Endpoint): Handshake {
  return transport === "sse" ? "greet" : "ask";
}

/** A newer server that was slow to start refuses the greeting. An older one may exit, or answer 500, when it is asked. */
export function handshakeAfter(error: unknown): Handshake {
  return isVersionMismatch(error) ? "askAndWait" : "greet";
}

/** The server has not read the request, since it does not speak that version. */
export function isVersionMismatch(error: unknown): boolean {
  if (error instanceof ProtocolError) return error.code === ProtocolErrorCode.UnsupportedProtocolVersion;
  // Over HTTP the refusal of a greeting comes as the body of a 400.
  return error instanceof Error && error.message.includes(`${ProtocolErrorCode.UnsupportedProtocolVersion}`);
}
