// A wire format of your own, for a server that takes { model, prompt } and streams { token } events, then { done }.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { createHost } from "roundhouse-agent";
import { scratchFolders } from "./scratch.mjs";

/** @type {import("roundhouse-agent").Format} */
const plain = {
  accepts: () => ({ systemMessages: false, mediaInResults: false }),
  encode({ system, turns, tools, drop }, model) {
    if (tools.length > 0) drop("tools", "the server has none");
    const blocks = [...system, ...turns.flatMap((turn) => turn.content)];
    const prompt = blocks.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
    return { path: "/generate", body: { model: model.id, prompt } };
  },
  createDecoder(writer) {
    const event = ({ token = "", done }) => {
      writer.text(token);
      if (done) writer.finish("end_turn");
    };
    return { event, whole: event };
  },
};

// Such a server. It shouts the prompt's last line back.
const server = createServer(async (request, response) => {
  const { prompt } = await json(request);
  const words = prompt.trim().split("\n").at(-1).toUpperCase().split(/(?= )/);
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of [...words.map((token) => ({ token })), { done: true }]) {
    response.write(`data: ${JSON.stringify(event)}\n\n`);
  }
  response.end();
}).listen(0, "127.0.0.1");
await once(server, "listening");

const { cwd, home, env } = scratchFolders();
const baseUrl = `http://127.0.0.1:${server.address().port}`;
const mine = { format: "x-plain", baseUrl, models: { shouter: { contextWindow: 200_000 } } };
const host = await createHost({ home, env, formats: { "x-plain": plain }, config: { providers: { mine } } });
const session = await host.sessions.create({ cwd, model: "mine/shouter" });
console.log((await session.send("Hello, custom format").result()).text);
await host.close();
server.close();
