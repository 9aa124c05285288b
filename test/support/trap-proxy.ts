import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";

/** A proxy that lets nothing through, for a program that holds a made-up login and must not leave this machine. */
export async function startTrapProxy() {
  const caught: unknown[] = [];
  const server = createServer((request, response) => {
    caught.push(request.url);
    response.writeHead(502).end();
  }).on("connect", (request, socket) => {
    caught.push(request.url);
    socket.destroy();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { caught, env: { HTTP_PROXY: url, HTTPS_PROXY: url } };
}
