import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import { z } from "zod";

const settingsSchema = z.object({ permissions: z.object({ allow: z.array(z.string()) }) });

/**
 * The allow rules that a project has checked in. The SDK applies the rest of that file, but these only where its own
 * trust dialog was accepted, which is recorded in the user's Claude settings.
 */
export async function checkedInAllowRules(cwd: string): Promise<string[]> {
  const bytes = await readFile(join(cwd, ".claude", "settings.json")).catch(() => undefined);
  return settingsSchema.safeParse(parse(new TextDecoder().decode(bytes))).data?.permissions.allow ?? [];
}
