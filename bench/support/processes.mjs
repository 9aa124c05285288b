import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

const running = new Set();
const folders = [];

process.once("exit", () => {
  for (const pid of running) killGroup(pid);
  for (const folder of folders) rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
});

/** Removed when the benchmark ends. */
export function tempFolder() {
  folders.push(mkdtempSync(join(tmpdir(), "roundhouse-bench-")));
  return folders.at(-1);
}

export async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

export const startNode = (args, options) => startProgram([process.execPath, ...args], options);

/** Runs a program in a process group of its own, with an empty home folder and nothing of the caller's environment. */
export function startProgram([program, ...args], { home = tempFolder(), cwd = home, env } = {}) {
  const child = spawn(program, args, {
    cwd,
    env: { HOME: home, TMPDIR: home, PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, ...env },
    detached: true,
  });
  running.add(child.pid);
  let output = "";
  for (const stream of [child.stdout, child.stderr])
    stream.on("data", (text) => (output = (output + text).slice(-4000)));
  const exited = once(child, "exit");
  return {
    child,
    pid: child.pid,
    home,
    /** The end of what it has printed. */
    output: () => output,
    async stop() {
      if (running.delete(child.pid)) killGroup(child.pid);
      await exited;
    },
  };
}

function killGroup(pid) {
  try {
    process.kill(-pid, "SIGKILL");
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}

/** A process or thread may end between being listed and being read. */
function unlessGone(read, nothing) {
  try {
    return read();
  } catch (error) {
    if (error.code === "ENOENT" || error.code === "ESRCH") return nothing;
    throw error;
  }
}

const readProc = (path) => unlessGone(() => readFileSync(`/proc/${path}`, "utf8"), "");
const threadsOf = (pid) => unlessGone(() => readdirSync(`/proc/${pid}/task`), []).map((id) => `${pid}/task/${id}`);
const sum = (figures) => figures.reduce((total, figure) => total + figure, 0);

/** The process and all its descendants. */
export function processTree(pid) {
  const children = threadsOf(pid).flatMap((thread) => readProc(`${thread}/children`).match(/\d+/g) ?? []);
  return [pid, ...children.map(Number).flatMap(processTree)];
}

/** User and system time so far, over every living thread of the tree. */
export function cpuMs(pid) {
  const threads = processTree(pid).flatMap(threadsOf);
  return sum(threads.map((thread) => Number(readProc(`${thread}/schedstat`).split(" ")[0]))) / 1e6;
}

function statusMb(pid, field, { itself = true } = {}) {
  const line = new RegExp(`^${field}:\\s*(\\d+)`, "m");
  const members = processTree(pid).slice(itself ? 0 : 1);
  return sum(members.map((member) => Number(line.exec(readProc(`${member}/status`))?.[1] ?? 0))) / 1024;
}

/** Both are summed over the tree. */
export const residentMb = (pid) => statusMb(pid, "VmRSS");
export const peakResidentMb = (pid, options) => statusMb(pid, "VmHWM", options);
