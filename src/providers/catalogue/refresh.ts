import type { Environment } from "../../contracts/environment.ts";
import { RoundhouseError, toErrorInfo } from "../../contracts/errors.ts";
import { buildTable } from "./build.ts";
import { downloadSource, SOURCE_PACKAGE } from "./download.ts";
import type { StoredCatalogue } from "./stored.ts";

/** Downloads the newest data, and tells whether it was newer. Nothing is written unless all of it could be read. */
export async function refreshCatalogue(stored: StoredCatalogue, env: Environment): Promise<boolean> {
  const previous = stored.current.table;
  const table = await downloadSource(env)
    .then((source) => buildTable(source, previous))
    .catch((cause: unknown) => {
      const problem = `The catalogue could not be refreshed from ${SOURCE_PACKAGE}: ${toErrorInfo(cause).message}`;
      const remedy = "The present one stays in use. Check that npm and tar run and that npm reaches its registry.";
      throw new RoundhouseError("upstream", problem, { remedy, cause });
    });
  if (table.date <= previous.date) return false;
  stored.save(table);
  return true;
}
