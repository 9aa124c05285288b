import pg from "pg";
import { RoundhouseError } from "../../contracts/errors.ts";

/** Lost connections, shutdowns, a full server, deadlocks, and our own transaction ended for standing idle. */
const TRANSIENT = /^(08|57P0|53300|40|25P03)/;

/** By SQLSTATE or its class. */
const REMEDIES: [RegExp, string][] = [
  [/^28/, "Check the user and password in ROUNDHOUSE_DATABASE_URL."],
  [/^3D/, "Create the database, or correct its name in ROUNDHOUSE_DATABASE_URL."],
  [/^42501/, 'Let the user create schemas in the database, or make it the owner of a schema named "roundhouse".'],
  [/^53100/, "Free some space on the server's disk and try again. Everything saved before is intact."],
  [/^55P03/, "Another client holds a lock on Roundhouse's tables. End its transaction and try again."],
  [/^25006/, "Point ROUNDHOUSE_DATABASE_URL at the primary server."],
  [/^XX00[12]/, "The server's data is damaged. Restore it from a backup."],
  [/^(22P05|42704|42883)/, "Roundhouse needs Postgres 13 or later, and a database encoded in UTF8."],
];

/** Whatever the driver threw, as opposed to what our own code threw between two queries. */
export class DriverError extends Error {
  /** The server's SQLSTATE. Undefined if the server did not answer. */
  readonly state: string | undefined;

  constructor(cause: NodeJS.ErrnoException) {
    super(cause.message || cause.code);
    this.state = cause instanceof pg.DatabaseError ? cause.code : undefined;
  }

  get transient(): boolean {
    return this.state === undefined || TRANSIENT.test(this.state);
  }

  /** For a COMMIT: whether it may have gone through all the same. */
  get leavesDoubt(): boolean {
    return this.state === undefined || /^(08|57)/.test(this.state);
  }

  explain(database: string): RoundhouseError {
    const { state, message } = this;
    if (state?.startsWith("54")) {
      return new RoundhouseError("too_large", `A value is too long for Postgres: ${message}.`, {
        remedy: "Keep ids and paths under 2,000 bytes.",
      });
    }
    const remedy = this.transient
      ? "Check that the server is running, and that ROUNDHOUSE_DATABASE_URL is right."
      : REMEDIES.find(([states]) => states.test(state ?? ""))?.[1];
    return new RoundhouseError("storage", `Cannot use the database ${database}: ${message}.`, { remedy });
  }
}

export function throwDriverError(cause: Error): never {
  throw new DriverError(cause);
}
