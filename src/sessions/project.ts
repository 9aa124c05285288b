import type { Rule, SavedRule } from "../contracts/dialogs.ts";
import type { RuleTable, Store, TrustTable } from "../store/store.ts";
import { folderName, projectFolder } from "./folders.ts";

type Tables = Pick<Store, "trust" | "rules">;

/** What trust and remembered rules belong to. */
export interface Project {
  /** The real path under which they are stored. */
  root: string;
  /** Null if the user has not been asked. */
  trusted(): Promise<boolean | null>;
  rules(): Promise<SavedRule[]>;
  remembers(rule: Rule): Promise<boolean>;
}

/** Takes a real path. A project is exactly one folder, so trusting a parent says nothing of what is cloned into it. */
export async function projectOf({ trust, rules }: Tables, folder: string): Promise<Project> {
  return {
    root: folder,
    trusted: () => trust.get(folder),
    rules: () => rules.list(folder),
    remembers: (rule) => rules.has(folder, rule),
  };
}

/** The tables as apps and people use them: by any path that leads to a project. */
export function byProject(
  store: Tables,
  onDistrust: () => void,
): { trust: TrustTable; rules: Pick<RuleTable, "list" | "revoke"> } {
  const at = async (path: string, realPath = folderName): Promise<Project> => projectOf(store, await realPath(path));
  return {
    trust: {
      get: async (path) => (await at(path)).trusted(),
      async set(path, trusted) {
        await store.trust.set((await at(path, trusted ? projectFolder : folderName)).root, trusted);
        if (!trusted) onDistrust();
      },
      list: () => store.trust.list(),
    },
    rules: {
      list: async (path) => (path ? (await at(path)).rules() : store.rules.list()),
      revoke: (ruleId) => store.rules.revoke(ruleId),
    },
  };
}
