import { z } from "zod";
import { serverNameSchema as name, searchConfigSchema, serverStatusSchema, toolsOverviewSchema } from "../tools.ts";
import { command, inSession, nothing } from "./command.ts";

export const toolCommands = {
  "tools:list": command(
    "The user's servers with their health, the plugins and the toolkits.",
    nothing,
    toolsOverviewSchema,
  ),
  "tools:addServers": command(
    "Add the servers of a pasted `mcpServers` block to the config. A name in use is a conflict, unless `replace` is set.",
    z.strictObject({ text: z.string().max(200_000), replace: z.boolean().optional() }),
    z.object({ names: z.array(z.string()) }),
  ),
  "tools:setServerEnabled": command(
    "Turn a server on or off for every session.",
    z.strictObject({ name, enabled: z.boolean() }),
    nothing,
  ),
  "tools:removeServer": command("Remove a server from the config.", z.strictObject({ name }), nothing),
  "tools:checkServer": command(
    "Connect to a server, list its tools and disconnect.",
    z.strictObject({ name }),
    serverStatusSchema,
  ),
  "tools:setSearch": command(
    "Choose the web search for models that have none of their own, or turn it off (null).",
    z.strictObject({ search: searchConfigSchema.nullable() }),
    nothing,
  ),
  "tools:readFile": command(
    "A part of a file that was presented or attached in a session, in base64. Ask again from `next` until it is null.",
    z.strictObject({ ...inSession, fileId: z.string().max(200), offset: z.int().min(0).default(0) }),
    z.object({ data: z.string(), next: z.number().nullable() }),
  ),
};
