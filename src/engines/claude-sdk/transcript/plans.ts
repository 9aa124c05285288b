import { randomUUID } from "node:crypto";
import { copyFile, rm } from "node:fs/promises";
import { join } from "node:path";
import type { JsonObject } from "../../../contracts/json.ts";
import type { Transcripts } from "../../engine.ts";
import { withTexts } from "../../saved-paths.ts";
import { namesIn } from "./files.ts";

/** The SDK names a conversation's plan files after its `slug`, and puts all conversations' in one folder. */
function slugsIn(entries: JsonObject[]): Set<string> {
  return new Set(entries.flatMap(({ slug }) => (typeof slug === "string" && /^\w+(-\w+)+$/.test(slug) ? slug : [])));
}

async function plansOf(configFolder: string, slug: string): Promise<{ folder: string; names: string[] }> {
  const folder = join(configFolder, "plans");
  const isOwn = (name: string): boolean => name.startsWith(`${slug}.`) || name.startsWith(`${slug}-agent-`);
  return { folder, names: (await namesIn(folder)).filter(isOwn) };
}

/** Spares those that another session still names: a fork that 0.1.0 made has its source's entries, slug and all. */
export async function removePlans(
  configFolder: string,
  entries: JsonObject[],
  copiesOf: (uuid: string) => Promise<JsonObject[]>,
): Promise<void> {
  for (const slug of slugsIn(entries)) {
    const { folder, names } = await plansOf(configFolder, slug);
    const first = entries.find((entry) => entry.slug === slug && entry.uuid)?.uuid;
    if (names.length > 0 && slugsIn(await copiesOf(`${first}`)).has(slug)) continue;
    for (const name of names) await rm(join(folder, name), { force: true });
  }
}

/** Copies the plan files under a new slug, and gives the transcripts that name the copies. */
export async function copyPlans(configFolder: string, transcripts: Transcripts): Promise<Transcripts> {
  let copy = transcripts;
  for (const slug of slugsIn(transcripts.flatMap(({ entries }) => entries))) {
    const own = `plan-${randomUUID()}`;
    const { folder, names } = await plansOf(configFolder, slug);
    for (const name of names) await copyFile(join(folder, name), join(folder, name.replace(slug, own)));
    const rename = (entry: JsonObject): JsonObject => ({
      ...withTexts(entry, (text) => text.replaceAll(slug, own)),
      ...(entry.slug === slug && { slug: own }),
    });
    copy = copy.map((thread) => ({ ...thread, entries: thread.entries.map(rename) }));
  }
  return copy;
}
