import { rmSync, writeFileSync } from "node:fs";
import type { DatabaseSyncInstance } from "@photostructure/sqlite";
import { RoundhouseError } from "../../contracts/errors.ts";
import type { Database } from "../database.ts";
import { type Migrator, runMigrations } from "../migrate.ts";
import { connect } from "./connection.ts";

export function sqliteMigrator({ name: file, write }: Database, connection: DatabaseSyncInstance): Migrator {
  const orphans = (): number => connection.prepare("select count(*) as n from pragma_foreign_key_check").get().n;
  return {
    async exclusively(work) {
      // With the keys on, dropping a table to rebuild it would delete every row that refers to it.
      connection.exec("pragma foreign_keys = off");
      await write(({ db }) => work(db));
      connection.exec("pragma foreign_keys = on");
    },

    async apply(db, migrations, fromVersion) {
      if (fromVersion > 0) copy(file, `${file}.schema-${fromVersion}`);
      // Those that an edit by hand has left must not bar every upgrade.
      const orphansBefore = orphans();
      await runMigrations(db, migrations, "sqlite");
      if (orphans() <= orphansBefore) return;
      throw new RoundhouseError("storage", `An upgrade of ${file} would have left rows that refer to nothing.`, {
        remedy: "It was undone. Go on with the older Roundhouse, and report this.",
      });
    },
  };
}

/** On a connection of its own, since SQLite makes no copy inside the transaction that keeps the database still. */
function copy(file: string, target: string): void {
  const { connection } = connect(file);
  try {
    rmSync(target, { force: true });
    writeFileSync(target, "", { mode: 0o600 });
    connection.prepare("vacuum into ?").run(target);
  } catch (error) {
    rmSync(target, { force: true });
    throw error;
  } finally {
    connection.close();
  }
}
