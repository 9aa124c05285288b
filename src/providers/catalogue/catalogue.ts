import { hasRetired } from "../retirement.ts";
import { isForChat, type Lineage, lineageOf, nearestRelative, plainName, undated } from "./names.ts";
import type { Row, Table } from "./table.ts";

/** A row that tells about a model. */
export interface Entry {
  provider: string;
  id: string;
  row: Row;
  /** It is this very model's, on the provider that was asked about. If not, it is another host's or a relative's. */
  isOwn: boolean;
}

type Member = Omit<Entry, "isOwn"> & Lineage & { name: string; current: boolean };

/** Those who make models speak for them before those who only host them. */
const MAKERS = [
  "anthropic",
  "openai",
  "google",
  "x-ai",
  "deepseek",
  "moonshotai",
  "zai",
  "minimax",
  "mistral",
  "alibaba",
];
/** Too small for an agent's prompt. */
const SMALLEST_LISTED_WINDOW = 64_000;

/** Finds models in a table. It never goes online. */
export class Catalogue {
  readonly table: Table;

  constructor(table: Table) {
    this.table = table;
  }

  /** The ids of a provider's current chat models. */
  models(provider: string): string[] {
    return this.#rowsOf(provider)
      .filter(([id, { unlisted, retirement }]) => !unlisted && !hasRetired(retirement) && isForChat(id))
      .filter(([, { window = 0 }]) => window >= SMALLEST_LISTED_WINDOW)
      .map(([id]) => id);
  }

  /** The provider's own row for a model, or for the model of which it is a snapshot. */
  row(provider: string | undefined, id: string): Row | undefined {
    const rows = this.#rowsOf(provider);
    const named = (name: string): Row | undefined => rows.find(([known]) => known.toLowerCase() === name)?.[1];
    const name = id.toLowerCase().replace(/^models\//, "");
    return named(name) ?? named(undated(name));
  }

  /** The best source for a model's limits and abilities. */
  find(provider: string | undefined, id: string): Entry | undefined {
    const row = this.row(provider, id);
    if (provider !== undefined && row?.window) return { provider, id, row, isOwn: true };
    const name = plainName(id);
    const lineage = lineageOf(name);
    // One host's `auto` or `large` is not another's.
    if (lineage.version === undefined && lineage.words.length === 0) return undefined;
    const family = this.#family(lineage.family);
    const relativeAt = (providers: readonly (string | undefined)[]): Member | undefined =>
      nearestRelative(
        lineage,
        family.filter((each) => providers.includes(each.provider)),
      );
    const same = family.filter((each) => each.name === name);
    const found =
      same.find((each) => MAKERS.includes(each.provider)) ??
      relativeAt(MAKERS.filter((maker) => maker === provider)) ??
      same[0] ??
      relativeAt([provider]) ??
      relativeAt(MAKERS);
    if (!found) return undefined;
    // A maker's earlier name may now lead to another model, where hosts still serve the one that it named.
    const { vision } = (same.find(({ current }) => current) ?? found).row;
    return { provider: found.provider, id: found.id, row: { ...found.row, vision }, isOwn: false };
  }

  #rowsOf(provider: string | undefined): [string, Row][] {
    return Object.entries((provider !== undefined && this.table.providers[provider]) || {});
  }

  #family(family: string): Member[] {
    return [...new Set([...MAKERS, ...Object.keys(this.table.providers)])].flatMap((provider) =>
      this.#rowsOf(provider)
        .filter(([id, { window }]) => window && id.toLowerCase().includes(family))
        .map(([id, row]) => {
          const name = plainName(id);
          return { provider, id, row, name, current: !row.unlisted, ...lineageOf(name) };
        }),
    );
  }
}
