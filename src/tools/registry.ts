import { askProvider } from "./builtin/ask.ts";
import type { McpProvider, ToolContext, ToolServer } from "./provider.ts";

/** Builds each session's tool servers from the providers that apply to it. */
export class McpProviderRegistry {
  readonly #providers: McpProvider[] = [askProvider];

  /** `extra`: providers of this session alone. */
  async assembleMcpForSession(context: ToolContext, extra: readonly McpProvider[] = []): Promise<ToolServer[]> {
    return (await Promise.all([...this.#providers, ...extra].map((provider) => provider.provide(context)))).flat();
  }
}
