// The floor: it copies bytes both ways and reads none of them.
import { Agent, createServer, request } from "node:http";

const [port, upstream] = process.argv.slice(2);
const agent = new Agent({ keepAlive: true });

createServer({ keepAliveTimeout: 600_000 }, (incoming, response) => {
  const outgoing = request(upstream, { method: "POST", headers: incoming.headers, agent }, (reply) => {
    reply.pipe(response.writeHead(reply.statusCode, reply.headers));
  });
  incoming.pipe(outgoing);
}).listen(Number(port), "127.0.0.1");
