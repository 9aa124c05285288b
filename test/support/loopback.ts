import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import { type AddressInfo, createServer as createSocketServer, type Socket } from "node:net";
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

/**
 * A port for a server that stops and may start again. It lies below the range that the system hands out, so no other
 * test's server is given it meanwhile.
 */
export async function unusedPort(): Promise<number> {
  const port = randomInt(20_000, 32_768);
  const probe = createServer().listen(port, "127.0.0.1");
  try {
    await once(probe, "listening");
  } catch (error) {
    if (error.code === "EADDRINUSE") return unusedPort();
    throw error;
  }
  await once(probe.close(), "close");
  return port;
}

/** Takes connections and says nothing on them, but for `greeting` once it is spoken to. */
export async function startMuteServer(greeting = "") {
  const sockets: Socket[] = [];
  const server = createSocketServer((socket) => {
    sockets.push(socket.on("error", () => {}).once("data", () => socket.write(greeting)));
  });
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { host: `127.0.0.1:${(server.address() as AddressInfo).port}`, sockets };
}
