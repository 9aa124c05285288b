import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { describe, onTestFinished, type TestContext } from "vitest";
import type { Dialog } from "../../src/contracts/dialogs.ts";
import type { LedgerEntry } from "../../src/contracts/ledger.ts";
import { openStore, type StoreOptions } from "../../src/store/open-store.ts";
import type { NewSession, Store } from "../../src/store/store.ts";
import { createPostgresDatabase } from "../support/postgres.ts";
import { tempFolder } from "../support/sandbox.ts";

export const MINUTE = 60_000;
export const ALL = { limit: Number.POSITIVE_INFINITY, from: "oldest" } as const;

/** Opens a store that is closed when the test ends. */
export async function open(options: StoreOptions) {
  const store = await openStore(options);
  onTestFinished(() => store.close());
  return store;
}

export const newHome = () => join(tempFolder(), "data");

/** The contract: the same tests on each database. `place` makes an empty one. */
export function onBothDatabases(tests: (place: (context: TestContext) => Promise<StoreOptions>) => void) {
  describe("SQLite", () => tests(async () => ({ home: newHome() })));
  describe("Postgres", () =>
    tests(async (context) => ({ home: newHome(), databaseUrl: await createPostgresDatabase(context) })));
}

export function newSession(sessionId: string, fields: Partial<NewSession> = {}): NewSession {
  return {
    sessionId,
    engine: "claude-sdk",
    parentId: null,
    cwd: "/project",
    model: "work/big",
    useExtendedContext: false,
    effort: null,
    permissionMode: "default",
    title: null,
    archived: false,
    conversationId: null,
    createdAt: 1000,
    ...fields,
  };
}

export async function acquire(store: Store, sessionId: string, owner = "me", ttlMs = 10 * MINUTE, replacing?: string) {
  const lease = await store.leases.acquire(sessionId, owner, ttlMs, replacing);
  if (!lease) throw new Error(`${owner} could not acquire ${sessionId}`);
  return lease;
}

/** Creates an empty session and returns its lease. */
export async function owned(store: Store, sessionId = "s", fields: Partial<NewSession> = {}) {
  await store.sessions.create({ session: newSession(sessionId, fields), events: [] });
  return acquire(store, sessionId);
}

export const say = (text: string) => ({ type: "text", text }) as const;
export const turn = (turnId: string) => ({ turnId, cause: "message", changes: null }) as const;
export const COMPLETED = { outcome: "completed", checkpoint: null } as const;

export function dialog(requestId: string, sessionId = "s", command = "ls"): Dialog {
  return {
    kind: "permission",
    requestId,
    sessionId,
    deadline: 5000,
    toolUseId: "call",
    toolName: "Bash",
    input: { command },
  };
}

export function ledgerEntry(fields: Partial<LedgerEntry> = {}): LedgerEntry {
  return {
    at: Date.UTC(2026, 2, 1, 12),
    sessionId: "s",
    providerId: "work",
    model: "big",
    keyLabel: "KEY_A",
    requestClass: "main",
    tokens: { input: 1000, output: 20, cacheRead: 300, cacheWrite: 4 },
    costUsd: 0.25,
    latencyMs: 812.5,
    firstContentMs: null,
    attempts: 1,
    error: null,
    retries: [],
    repairs: [],
    prefix: null,
    bodiesId: null,
    dropped: [{ what: "image", why: "no vision" }],
    ...fields,
  };
}

/** Runs a script in another process, with `store` open. */
export function startProcess(options: StoreOptions, script: string) {
  const entry = new URL("../../dist/store/open-store.js", import.meta.url).href;
  const source = `import { openStore } from "${entry}"; const store = await openStore(JSON.parse(process.argv[1])); ${script}`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", source, JSON.stringify(options)], {
    env: {},
    stdio: ["pipe", "pipe", "inherit"],
  });
  const lines: string[] = [];
  createInterface(child.stdout).on("line", (line) => lines.push(line));
  const exited = once(child, "close").then(([code]) => code);
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await exited;
  });
  return { child, lines, exited };
}
