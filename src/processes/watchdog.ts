// A process of its own. Its input ends when the host dies, however that happens; it then ends what the host started.
import { createInterface } from "node:readline";
import { endFamily, type FamilyRecord } from "./end-family.ts";

export type WatchdogMessage = FamilyRecord & { released?: true };

const families = new Map<string, FamilyRecord>();
for await (const line of createInterface({ input: process.stdin })) {
  const family: WatchdogMessage = JSON.parse(line);
  if (family.released) families.delete(family.id);
  else families.set(family.id, family);
}
await Promise.allSettled([...families.values()].map(endFamily));
