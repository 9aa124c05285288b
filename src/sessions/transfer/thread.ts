import { parentPort, workerData } from "node:worker_threads";
import { RoundhouseError, toErrorInfo } from "../../contracts/errors.ts";
import type { ThreadJob } from "./off-thread.ts";
import { receiveParts, sendInParts } from "./parts.ts";

const { moduleUrl, name, port }: ThreadJob = workerData;
// Keeps the thread, and with it the port, alive until the result has been read.
parentPort?.on("message", () => {});
try {
  const job = (await import(moduleUrl))[name];
  await sendInParts(port, job(...((await receiveParts(port)) as unknown[])));
  parentPort?.postMessage(null);
} catch (error) {
  if (!(error instanceof RoundhouseError)) throw error;
  parentPort?.postMessage(toErrorInfo(error));
}
