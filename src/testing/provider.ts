import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { ScriptedProvider, ScriptedProviderOptions } from "./script.ts";
import { Service, WIRES } from "./service.ts";

/** Starts a model provider on loopback that says what the script says, and refuses what the vendors refuse. */
export async function startScriptedProvider(options: ScriptedProviderOptions): Promise<ScriptedProvider> {
  const service = new Service(options);
  // No idle limit: a socket closed just as the client reuses it would add a retry to someone's count.
  const server = createServer({ keepAliveTimeout: 0, noDelay: true }, (request, response) => {
    void service.serve(request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    url,
    requests: service.requests,
    rejections: service.rejections,
    baseUrl: (format) => url + WIRES[format].basePath,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
