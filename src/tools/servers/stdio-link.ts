import type { ChildProcess } from "node:child_process";
import { ReadBuffer, serializeMessage, type Transport } from "@modelcontextprotocol/client";
import { RoundhouseError } from "../../contracts/errors.ts";
import { type ChildDeps, type ChildSpec, startChild } from "../child.ts";
import { type Link, MAX_MESSAGE_BYTES, messageTooLarge } from "./link.ts";

/** The library's own transport would add to the environment, and leave the server's children behind. */
export function stdioLink(services: ChildDeps, spec: ChildSpec): Link {
  const child = startChild(services, spec);
  const buffer = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_BYTES });
  let loss: Error | undefined;
  const transport: Transport & Pick<ChildProcess, "pid" | "stderr"> = {
    // By these two the client knows a program, whose silence about versions means that it is of the older protocol.
    pid: child.process.pid,
    stderr: null,
    async start() {
      child.process.stdout.on("data", take);
      void child.exited.then((error) => {
        loss ??= error ?? new RoundhouseError("upstream", `${spec.command} ended\n${child.stderr()}`.trim());
        transport.onclose?.();
      });
    },
    send: async (message) => void child.process.stdin.write(serializeMessage(message)),
    close() {
      child.process.stdin.end();
      return child.end();
    },
  };

  function take(chunk: Buffer): void {
    try {
      buffer.append(chunk);
    } catch {
      loss = messageTooLarge();
      return void child.end();
    }
    for (;;) {
      try {
        const message = buffer.readMessage();
        if (!message) return;
        transport.onmessage?.(message);
      } catch {
        // Many servers log to their standard output.
      }
    }
  }

  return { transport, loss: () => loss, close: () => transport.close() };
}
