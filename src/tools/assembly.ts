import { describeError, RoundhouseError, toErrorInfo } from "../contracts/errors.ts";
import { notice } from "../contracts/notices.ts";
import { wellFormed } from "../contracts/text.ts";
import { withTimeLimit } from "../contracts/time-limit.ts";
import { argumentsAsMeant } from "../gateway/formats/repair/arguments.ts";
import type { HostTool, McpProvider, ToolContext, ToolServer } from "./provider.ts";
import type { ToolServices } from "./services.ts";

const DEFAULT_TIMEOUT_MS = 10_000;

type CleanUp = Parameters<ToolContext["onEnd"]>[0];

/** Loose arguments are read as meant, and a result holds no half of a character, however the tool has cut it. */
function lenient(tool: HostTool): HostTool {
  const run: HostTool["run"] = async (input, call) => {
    const result = await tool.run(argumentsAsMeant(input, tool.inputSchema), call);
    const content = result.content.map((part) =>
      part.type === "text" ? { ...part, text: wellFormed(part.text) } : part,
    );
    return { ...result, content };
  };
  return { ...tool, run };
}

/** One agent's providers: it waits for each only so long, and cleans up after all of them, however late. */
export class Assembly {
  readonly #services: Pick<ToolServices, "providers" | "logger">;
  /** What the providers are given. */
  readonly context: ToolContext;
  readonly #cleanUps: CleanUp[] = [];
  #ended = false;

  constructor(services: Pick<ToolServices, "providers" | "logger">, context: ToolContext) {
    this.#services = services;
    this.context = {
      ...context,
      get model() {
        return context.model;
      },
      emit: (event) => {
        if (!this.#ended) context.emit(event);
      },
      onEnd: (cleanUp) => void (this.#ended ? this.#run(cleanUp) : this.#cleanUps.push(cleanUp)),
    };
    context.onEnd(async () => {
      this.#ended = true;
      await Promise.all(this.#cleanUps.splice(0).map((cleanUp) => this.#run(cleanUp)));
    });
  }

  /** A provider that fails or hangs is reported and left out. */
  async gather(providers: readonly McpProvider[]): Promise<ToolServer[]> {
    const servers = (await Promise.all(providers.map((provider) => this.#ask(provider)))).flat();
    return servers.map((server) => ({ ...server, tools: server.tools.map(lenient) }));
  }

  async #ask(provider: McpProvider): Promise<ToolServer[]> {
    const { name, timeoutMs = DEFAULT_TIMEOUT_MS } = provider;
    const late = new RoundhouseError("upstream", `It was not ready in ${timeoutMs / 1000} s.`);
    try {
      return await withTimeLimit(timeoutMs, Promise.resolve(provider.provide(this.context)), late);
    } catch (error) {
      const why = this.#services.providers.redact(describeError(toErrorInfo(error)));
      const text = `The session goes on without the tools of "${name}". ${why}`;
      this.context.emit(notice("tools_unavailable", text, { params: { name } }));
      return [];
    }
  }

  async #run(cleanUp: CleanUp): Promise<void> {
    try {
      await cleanUp();
    } catch (err) {
      this.#services.logger.warn({ err }, "a tool's clean-up failed");
    }
  }
}
