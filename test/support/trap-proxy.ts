import { createServer } from "node:http";
import { listen } from "./loopback.ts";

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
  const url = `http://127.0.0.1:${await listen(server)}`;
  return { caught, env: { HTTP_PROXY: url, HTTPS_PROXY: url } };
}
