import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";

/** Listens on loopback until the test ends, and gives the port. */
export async function listen(server: Server) {
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}

/** A server for what the scripted provider does not do. Gives its URL. */
export async function startServer(listener: RequestListener) {
  return `http://127.0.0.1:${await listen(createServer(listener))}`;
}
