import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { ConfigText } from "../../config/config-text.ts";
import { readPrivateFile } from "../../config/private-file.ts";
import { validate } from "../../config/validate.ts";
import { describeError, RoundhouseError, toErrorInfo } from "../../contracts/errors.ts";

const MANIFEST = "plugin.json";

const inputSchema = z
  .looseObject({ type: z.literal("object").default("object"), additionalProperties: z.unknown().default(false) })
  .superRefine((schema, context) => {
    try {
      z.fromJSONSchema(schema as z.core.JSONSchema.JSONSchema);
    } catch (error) {
      context.addIssue({ code: "custom", message: `not a usable JSON Schema: ${toErrorInfo(error).message}` });
    }
  });

const manifestSchema = z.strictObject({
  description: z.string("expected a sentence that tells the model what the tool does").trim().min(1).max(2000),
  command: z.tuple([z.string().min(1)], z.string(), { error: 'expected a list, such as ["python3", "main.py"]' }),
  inputSchema: inputSchema.prefault({ properties: {} }),
  /** In seconds. */
  timeout: z.number().positive().max(3600).default(60),
  needsPermission: z.boolean().default(true),
});
export type Manifest = z.output<typeof manifestSchema>;

/** It has either a manifest or a problem. */
export interface Plugin {
  name: string;
  folder: string;
  manifest?: Manifest;
  problem?: string;
}

export function pluginFolder(home: string): string {
  return join(home, "plugins");
}

/** As they are on disk now, by name. */
export async function findPlugins(home: string): Promise<Plugin[]> {
  const root = pluginFolder(home);
  const names = (await readdir(root).catch(() => [])).filter((name) => !/^(\.|__)/.test(name)).sort();
  const found = await Promise.all(
    names.map(async (name): Promise<Plugin | []> => {
      const folder = join(root, name);
      if (!(await stat(folder).catch(() => undefined))?.isDirectory()) return [];
      try {
        return { name, folder, manifest: readManifest(join(folder, MANIFEST)) };
      } catch (error) {
        return { name, folder, problem: describeError(toErrorInfo(error)) };
      }
    }),
  );
  return found.flat();
}

function readManifest(file: string): Manifest {
  const text = readPrivateFile(file);
  if (text === undefined) throw new RoundhouseError("invalid_config", `${file} is missing`);
  const parsed = new ConfigText(file, text);
  return validate(manifestSchema, parsed.value, (path) => parsed.locate(path));
}
