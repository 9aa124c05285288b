import { type ChildDeps, type ChildSpec, startChild } from "../child.ts";
import { type ToolResult, textResult } from "../provider.ts";

const MAX_OUTPUT_BYTES = 50_000;

export interface ScriptRun {
  input: unknown;
  /** In seconds. */
  timeout: number;
  signal: AbortSignal;
  /** While it runs, the way to end it is kept here. */
  running: Set<() => Promise<void>>;
}

/** The arguments go in as JSON on standard input, and standard output is the result. Nothing that it starts lives on. */
export async function runScript(services: ChildDeps, spec: ChildSpec, run: ScriptRun): Promise<ToolResult> {
  const { input, timeout, signal, running } = run;
  signal.throwIfAborted();
  const child = startChild(services, spec);
  running.add(child.end);
  const chunks: Buffer[] = [];
  let size = 0;
  let stop: (why: string) => void = () => {};
  const stopped = new Promise<string>((resolve) => {
    stop = resolve;
  });
  const timer = setTimeout(stop, timeout * 1000, `It was stopped at its time limit of ${timeout} s.`);
  const onAbort = (): void => stop("It was interrupted.");
  signal.addEventListener("abort", onAbort);
  child.process.stdout.on("data", (chunk: Buffer) => {
    chunks.push(chunk);
    size += chunk.length;
    if (size <= MAX_OUTPUT_BYTES) return;
    child.process.stdout.destroy();
    stop(`It was stopped at its output limit of ${MAX_OUTPUT_BYTES} bytes.`);
  });
  child.process.stdin.end(`${JSON.stringify(input)}\n`);

  const problem = await Promise.race([stopped, child.exited.then((error) => error?.message)]);
  clearTimeout(timer);
  signal.removeEventListener("abort", onAbort);
  await child.end();
  running.delete(child.end);
  const output = new TextDecoder().decode(Buffer.concat(chunks).subarray(0, MAX_OUTPUT_BYTES)).trimEnd();
  return textResult([output, problem].filter(Boolean).join("\n\n") || "It printed nothing.", problem !== undefined);
}
