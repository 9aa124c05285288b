import { RoundhouseError, toErrorInfo } from "../contracts/errors.ts";
import { CHANNELS, type SessionEvent } from "../contracts/events.ts";
import { fromIpcMessage, SUBSCRIBE_CHANNEL, UNSUBSCRIBE_CHANNEL } from "../contracts/ipc.ts";
import type { Client } from "./client.ts";

type IpcListener = (ipcEvent: unknown, event: SessionEvent, subscriptionId: string) => void;

/** The part of Electron's `ipcRenderer` that the client uses. */
export interface IpcRenderer {
  invoke(channel: string, input: unknown): Promise<unknown>;
  on(channel: string, listener: IpcListener): unknown;
}

/** The client for a renderer whose main process has called `attachIpc`. */
export function createIpcClient(ipc: IpcRenderer): Client {
  const streams = new Map<string, ReadableStreamDefaultController<SessionEvent>>();
  // One listener for all streams, since a function that has crossed a context bridge cannot be removed again.
  for (const channel of CHANNELS) ipc.on(channel, (_ipcEvent, event, id) => streams.get(id)?.enqueue(event));

  function invoke(channel: string, input: unknown): Promise<never> {
    return ipc.invoke(channel, input).catch((error: unknown) => {
      throw RoundhouseError.from(fromIpcMessage(toErrorInfo(error).message));
    }) as Promise<never>;
  }

  return {
    call: invoke,

    async *events({ sessionId, after, signal, onConnection } = {}) {
      if (signal?.aborted) return;
      const subscriptionId = crypto.randomUUID();
      const reader = new ReadableStream<SessionEvent>({
        start: (controller) => void streams.set(subscriptionId, controller),
      }).getReader();
      const end = (): void => {
        streams.get(subscriptionId)?.close();
        streams.delete(subscriptionId);
      };
      const served = invoke(SUBSCRIBE_CHANNEL, { subscriptionId, sessionId, after });
      served.then(end, end);
      signal?.addEventListener("abort", end);
      onConnection?.(true);
      try {
        for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
        if (!signal?.aborted) await served;
      } finally {
        signal?.removeEventListener("abort", end);
        end();
        await invoke(UNSUBSCRIBE_CHANNEL, { subscriptionId }).catch(() => {});
      }
    },
  };
}
