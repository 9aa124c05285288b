import { EventEmitter } from "node:events";
import { expect, test, vi } from "vitest";
import { attachIpc } from "../../src/api/ipc.ts";
import { createIpcClient } from "../../src/client/index.ts";
import { byTag, next, runs, startWorld } from "../support/host.ts";

/** Electron's IPC as its documentation describes it: arguments are cloned, and an error keeps only its message. */
function createIpc() {
  const handlers = new Map();
  const ipcMain = {
    handle: (channel, handler) => handlers.set(channel, handler),
    removeHandler: (channel) => handlers.delete(channel),
  };
  function openWindow() {
    const renderer = new EventEmitter();
    const send = vi.fn((channel, ...args) => renderer.emit(channel, {}, ...structuredClone(args)));
    const sender = Object.assign(new EventEmitter(), { send });
    const invoke = async (channel, input) => {
      try {
        return structuredClone(await handlers.get(channel)({ sender }, structuredClone(input)));
      } catch (error) {
        throw new Error(`Error invoking remote method '${channel}': ${error}`);
      }
    };
    return { sender, client: createIpcClient(Object.assign(renderer, { invoke })) };
  }
  return { ipcMain, handlers, openWindow };
}

test("a window drives a session over IPC, and only subscribed windows get its events", async () => {
  const world = await startWorld(byTag({ touch: [runs("touch file")] }));
  const { ipcMain, handlers, openWindow } = createIpc();
  const [{ client, sender }, closed, foreign] = [openWindow(), openWindow(), openWindow()];
  const detach = await attachIpc(await world.openHost(), ipcMain, {
    allow: (event) => event.sender !== foreign.sender,
  });

  const { sessionId } = await client.call("agent:createSession", { cwd: world.project });
  const closedStream = closed.client.events({ sessionId });
  await closedStream.next();
  closed.sender.emit("destroyed");
  await client.call("agent:send", { sessionId, text: "#touch" });
  const { requestId, seq } = await next(client.events({ sessionId }), "permission_request");
  await client.call("agent:respondPermission", { requestId, behavior: "allow" });

  expect(await next(client.events({ sessionId, after: seq }), "result")).toMatchObject({ ok: true });
  expect(sender.send).toHaveBeenCalledWith(
    "agent:permissionRequest",
    expect.objectContaining({ requestId }),
    expect.anything(),
  );
  expect(closed.sender.send).toHaveBeenCalledTimes(1);
  expect(await closedStream.next()).toMatchObject({ done: true });
  await expect(client.events({ sessionId: "nope" }).next()).rejects.toMatchObject({
    code: "not_found",
    problem: "There is no session nope",
    remedy: expect.stringContaining("sessions list"),
  });
  await expect(foreign.client.call("agent:listDialogs", {})).rejects.toMatchObject({ code: "forbidden" });
  detach();
  expect(handlers.size).toBe(0);
});
