import { z } from "zod";
import { ConfigText } from "../../config/config-text.ts";
import { validate } from "../../config/validate.ts";
import { RoundhouseError } from "../../contracts/errors.ts";
import { isJsonObject } from "../../contracts/json.ts";
import { type McpServerConfig, mcpServerSchema, serverNameSchema } from "../../contracts/tools.ts";

/** Where apps keep their servers. The last is a block that holds nothing else. */
const PLACES = [["mcpServers"], ["servers"], ["mcp", "servers"], []];
const serversSchema = z.record(serverNameSchema, mcpServerSchema);

/** The servers in text copied from a README or another app's settings: the whole file, the block, or entries of it. */
export function parsePastedServers(pasted: string): Record<string, McpServerConfig> {
  // Web pages turn spaces into non-breaking ones. Lines keep their numbers, for the errors.
  const text = pasted
    .replace(/^\uFEFF/, "")
    .replaceAll("\u00a0", " ")
    .replace(/^[ \t]*```\w*[ \t]*$/gm, "");
  const parsed = new ConfigText(undefined, /^\s*"/.test(text) ? `{${text}\n}` : text);
  for (const place of PLACES) {
    const block = place.reduce((value, key) => (isJsonObject(value) ? value[key] : undefined), parsed.value);
    if (!isJsonObject(block)) continue;
    if (Object.keys(block).length === 0) break;
    if (typeof (block.command ?? block.url) === "string") {
      throw new RoundhouseError("invalid_input", "This server has no name", { remedy: 'Put "my-server": before it.' });
    }
    return validate(serversSchema, block, (path) => parsed.locate([...place, ...path]));
  }
  throw new RoundhouseError("invalid_input", "There is no server in this text", {
    remedy: 'Paste a block like {"mcpServers": {"name": {"command": "…"}}}.',
  });
}
