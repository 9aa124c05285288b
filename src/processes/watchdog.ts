// A process of its own. Its input ends when the host dies, however that happens; it then ends what the host started.
import { createInterface } from "node:readline";
import { endProcessTree, type ProcessTreeRecord } from "./end-process-tree.ts";

export type WatchdogMessage = ProcessTreeRecord & { released?: true };

const trees = new Map<string, ProcessTreeRecord>();
for await (const line of createInterface({ input: process.stdin })) {
  const tree: WatchdogMessage = JSON.parse(line);
  if (tree.released) trees.delete(tree.id);
  else trees.set(tree.id, tree);
}
await Promise.allSettled([...trees.values()].map(endProcessTree));
