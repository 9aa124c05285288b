import type { ConfigSource } from "../../config/config-source.ts";
import type { Logger } from "../../contracts/logger.ts";
import type { McpServerConfig } from "../../contracts/tools.ts";
import type { Store } from "../../store/store.ts";
import { derivedId } from "../../store/tables/derived-id.ts";
import { toolPrefixOf } from "../names.ts";
import { urlOf } from "./endpoint.ts";

/** Stands for the program or address that a server is. A new token or time limit leaves it the same server. */
export function serverIdOf(config: McpServerConfig): string {
  return derivedId(JSON.stringify([urlOf(config), config.command, config.args ?? [], config.cwd]));
}

/** A server's remembered rules go when it is removed or replaced, until the config is closed. */
export function revokeRulesOfRemovedServers({
  config,
  store,
  logger,
}: {
  config: ConfigSource;
  store: Pick<Store, "rules">;
  logger: Logger;
}): void {
  let before = config.current.mcpServers;
  config.watch(({ mcpServers: now }) => {
    for (const [name, server] of Object.entries(before)) {
      const successor = Object.hasOwn(now, name) && now[name];
      if (successor && serverIdOf(successor) === serverIdOf(server)) continue;
      store.rules
        .revokeTools(toolPrefixOf(name))
        .catch((err: unknown) => logger.warn({ err, name }, "a removed server's rules were not revoked"));
    }
    before = now;
  });
}
