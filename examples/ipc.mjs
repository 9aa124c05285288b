// The API over Electron-style IPC. In Electron, pass the real ipcMain, and expose ipcRenderer's `invoke` and `on` from a
// preload script. Here a worker thread plays the window, and a few lines play Electron.
import { EventEmitter, once } from "node:events";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";

await (isMainThread ? mainProcess() : window());

async function mainProcess() {
  const { attachIpc, createHost } = await import("roundhouse-agent");
  const { scratchFolders, scriptedModel } = await import("./scratch.mjs");
  const { cwd, home, env } = scratchFolders();
  const model = await scriptedModel([
    { toolCalls: [{ name: "Bash", input: { command: "touch made-over-ipc" } }] },
    { text: "The command ran." },
  ]);
  const host = await createHost({ home, env, config: model.config });

  const handlers = new Map();
  const ipcMain = {
    handle: (name, handler) => handlers.set(name, handler),
    removeHandler: (name) => handlers.delete(name),
  };
  const detach = await attachIpc(host, ipcMain);

  const worker = new Worker(new URL(import.meta.url), { workerData: { cwd } });
  const sender = { send: (...message) => worker.postMessage(message) };
  worker.on("message", async ({ id, channel, input }) => {
    const [outcome] = await Promise.allSettled([handlers.get(channel)({ sender }, input)]);
    sender.send(id, outcome);
  });
  await once(worker, "exit");
  detach();
  await host.close();
  await model.close();
}

async function window() {
  const { createIpcClient } = await import("roundhouse-agent/client");
  const incoming = new EventEmitter();
  parentPort.on("message", ([channel, ...args]) => incoming.emit(channel, {}, ...args));
  const client = createIpcClient({
    on: (channel, listener) => incoming.on(channel, listener),
    async invoke(channel, input) {
      const id = crypto.randomUUID();
      parentPort.postMessage({ id, channel, input });
      const [, outcome] = await once(incoming, id);
      if (outcome.status === "rejected") throw outcome.reason;
      return outcome.value;
    },
  });

  const { sessionId } = await client.call("agent:createSession", { cwd: workerData.cwd });
  await client.call("agent:send", { sessionId, text: "Make a file" });
  for await (const event of client.events({ sessionId })) {
    if (event.type === "permission_request") {
      console.log(`The window allows: ${event.command}`);
      await client.call("agent:respondPermission", { requestId: event.requestId, behavior: "allow" });
    }
    if (event.type !== "result") continue;
    console.log(event.text);
    break;
  }
  parentPort.close();
}
