// The provider. Its tool call holds the trace of the request, so an answer also shows that the history arrived whole.
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { REPLIES } from "./replies.mjs";
import { deltaText, readScript, traceOf } from "./workload.mjs";

createServer({ keepAliveTimeout: 600_000 }, async (request, response) => {
  const body = Buffer.concat(await request.toArray()).toString();
  const [, reply] = Object.entries(REPLIES).find(([end]) => request.url.endsWith(end)) ?? [];
  if (!reply) return response.writeHead(404).end();
  const { deltas, paceMs } = readScript(body);
  const input = JSON.stringify({ field0: String(traceOf(JSON.parse(body))) });
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of reply.start()) response.write(event);
  for (let index = 0; index < deltas; index++) {
    response.write(reply.delta(deltaText(index), index));
    if (paceMs > 0) await sleep(paceMs);
  }
  for (const event of reply.end(input)) response.write(event);
  response.end();
}).listen(Number(process.argv[2]), "127.0.0.1", () => console.log("listening"));
