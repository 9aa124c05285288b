import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import type { PermissionQuery } from "../../src/contracts/dialogs.ts";
import { describeError, toErrorInfo } from "../../src/contracts/errors.ts";
import type { EventBody } from "../../src/contracts/events.ts";
import { Reaper } from "../../src/processes/reaper.ts";
import { type ToolContext, textResult } from "../../src/tools/provider.ts";
import { McpProviderRegistry } from "../../src/tools/registry.ts";
import { findChromium } from "../../src/tools/toolkits/chrome-use/find-chromium.ts";
import { chromeUseToolkit } from "../../src/tools/toolkits/chrome-use/index.ts";
import { mediaToolkit } from "../../src/tools/toolkits/media/index.ts";
import { openCore } from "../../src/wiring/core.ts";
import { newSession } from "../store/support.ts";
import { writeFiles } from "../support/sandbox.ts";

export function installedChromium() {
  try {
    return findChromium(process.env, undefined);
  } catch {
    return undefined;
  }
}

export async function serve(listener: RequestListener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  const close = () => void server.close().closeAllConnections();
  return { server, port, url: `http://127.0.0.1:${port}`, close };
}

/**
 * The toolkits behind the real meta-tools, file rules and store, with the test in the agent's place. Opening the same
 * `root` again is a restart. `user.allows` answers the dialogs.
 */
export async function openBench(root: string, settings: object, variables: Record<string, string> = {}) {
  const [home, project, temp] = ["data", "project", "tmp"].map((name) => join(root, name));
  for (const folder of [project, temp]) mkdirSync(folder, { recursive: true });
  const { providers, ...rest } = settings as { providers?: object };
  const chat = { baseUrl: "http://chat.test/v1", apiKey: "made-up", models: { m: { contextWindow: 200_000 } } };
  writeFiles(home, { "config.json": JSON.stringify({ providers: { chat, ...providers }, ...rest }) });
  const env = { PATH: process.env.PATH ?? "", HOME: root, TMPDIR: temp, ...variables };
  const core = await openCore({ home, env });
  const reaper = new Reaper(core.logger);
  const services = { ...core, reaper };
  const sessionId = "bench";
  if (!(await core.store.sessions.get(sessionId)))
    await core.store.sessions.create({ session: newSession(sessionId), events: [] });

  const events: EventBody[] = [];
  const asked: string[] = [];
  const cleanUps: (() => unknown)[] = [];
  const user = { allows: (_query: PermissionQuery): boolean | Promise<boolean> => true };
  const context = {
    sessionId,
    cwd: project,
    trusted: true,
    permissionMode: () => "default",
    model: await core.providers.resolveModel("chat/m"),
    emit: (event) => void events.push(event),
    onEnd: (cleanUp) => void cleanUps.push(cleanUp),
    invalidate() {},
    restrictionOn: async () => undefined,
    async authorize(query) {
      asked.push([query.toolName, query.input.file_path].filter(Boolean).join(" "));
      return (await user.allows(query)) ? { allowed: true } : { allowed: false, message: "The user said no." };
    },
  } as ToolContext;
  const registry = new McpProviderRegistry(services, [chromeUseToolkit(services), mediaToolkit(services)]);
  const tools = (await registry.assembleMcpForSession(context)).flatMap((server) => server.tools);

  async function meta(name: string, input: Record<string, unknown> = {}, signal = new AbortController().signal) {
    const [tool] = tools.filter((each) => each.name === name);
    const { content, isError } = await tool
      .run(input, { toolUseId: "call", signal })
      .catch((error) => textResult(describeError(toErrorInfo(error)), true));
    const text = content.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
    return { text, isError, image: content.find((part) => part.type === "image") };
  }

  /** `call` and `fails` give the result's text, and throw if its outcome is the other one. */
  function use(toolkit: string) {
    const invoke = (name: string, input = {}, signal?: AbortSignal) =>
      meta("skill_invoke", { toolkit, function: name, arguments: input }, signal);
    const expecting =
      (failure: boolean) =>
      async (...args: Parameters<typeof invoke>) => {
        const { text, isError = false } = await invoke(...args);
        if (isError !== failure) throw new Error(`${args[0]} ${isError ? "failed" : "did not fail"}: ${text}`);
        return text;
      };
    return { invoke, call: expecting(false), fails: expecting(true) };
  }

  async function close() {
    for (const cleanUp of cleanUps.splice(0)) await cleanUp();
    reaper.close();
    await core.close();
  }
  return { core, home, project, temp, events, asked, user, meta, use, close };
}

export type Bench = Awaited<ReturnType<typeof openBench>>;

/** The ref on the snapshot's line that holds `text`. */
export function refOf(snapshot: string, text: string) {
  const ref = /\[ref=(\w+)\]/.exec(snapshot.split("\n").find((line) => line.includes(text)) ?? "")?.[1];
  if (!ref) throw new Error(`No ref for ${text} in\n${snapshot}`);
  return ref;
}
