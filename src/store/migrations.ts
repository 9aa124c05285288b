import { RoundhouseError } from "../contracts/errors.ts";
import { createAssistant } from "./assistant/schema.ts";
import type { Database, Queries, Transaction } from "./database.ts";
import { createChanges } from "./tables/changes.ts";
import { createDialogs } from "./tables/dialogs.ts";
import { createEvents } from "./tables/events.ts";
import { createFileChanges } from "./tables/file-changes.ts";
import { createKeyStates } from "./tables/key-states.ts";
import { createLedger } from "./tables/ledger.ts";
import { createMediaJobs } from "./tables/media-jobs.ts";
import { createQuotas } from "./tables/quotas.ts";
import { createRequestBodies } from "./tables/request-bodies.ts";
import { createRules } from "./tables/rules.ts";
import { createSearchEntries } from "./tables/search-entries.ts";
import { createSessions, indexLeases } from "./tables/session-row.ts";
import { createSpending } from "./tables/spending.ts";
import { createTranscripts } from "./tables/transcripts.ts";
import { createTrust } from "./tables/trust.ts";
import { createTurns } from "./tables/turns.ts";

type Migration = (transaction: Transaction) => Promise<void>;

/** A database's version is the number of these that it has had. Add to the end, and never change a released one. */
const MIGRATIONS: Migration[] = [createSchema];

const TABLES: Migration[] = [
  createVersion,
  createChanges,
  createSessions,
  indexLeases,
  createEvents,
  createSearchEntries,
  createTurns,
  createDialogs,
  createTranscripts,
  createRules,
  createTrust,
  createKeyStates,
  createQuotas,
  createLedger,
  createMediaJobs,
  createFileChanges,
  createAssistant,
  createRequestBodies,
  createSpending,
];

/** Brings the schema up to date in one transaction. An up-to-date database is only read. */
export async function migrate(database: Database): Promise<void> {
  if ((await database.read((db) => readVersion(database, db))) === MIGRATIONS.length) return;
  await database.write(async (transaction) => {
    const { db, dialect } = transaction;
    await dialect.beginMigration(db);
    for (const migration of MIGRATIONS.slice(await readVersion(database, db))) await migration(transaction);
    await db.updateTable("schema_version").set({ version: MIGRATIONS.length }).execute();
  });
}

async function readVersion({ name, dialect }: Database, db: Queries): Promise<number> {
  if (!(await dialect.hasTable(db, "schema_version"))) return 0;
  const { version } = await db.selectFrom("schema_version").select("version").executeTakeFirstOrThrow();
  if (version <= MIGRATIONS.length) return version;
  throw new RoundhouseError(
    "storage",
    `The database ${name} is from a newer version of Roundhouse (schema ${version}; this one knows ${MIGRATIONS.length}).`,
    { remedy: "Upgrade Roundhouse. The database has not been changed." },
  );
}

async function createSchema(transaction: Transaction): Promise<void> {
  for (const create of TABLES) await create(transaction);
}

async function createVersion({ db }: Transaction): Promise<void> {
  await db.schema
    .createTable("schema_version")
    .addColumn("version", "integer", (column) => column.notNull())
    .execute();
  await db.insertInto("schema_version").values({ version: 0 }).execute();
}
