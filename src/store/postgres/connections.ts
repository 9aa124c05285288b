import { PostgresAdapter, PostgresIntrospector, PostgresQueryCompiler } from "kysely";
import pg from "pg";
import type { Queries } from "../database.ts";
import { createQueries } from "../queries.ts";
import { SCHEMA } from "./dialect.ts";
import { throwDriverError } from "./errors.ts";

/** The server ends a transaction whose client has been paused, well before that client's leases run out. */
const SETTINGS = `
  set search_path = ${SCHEMA};
  set idle_in_transaction_session_timeout = '4s';
  set lock_timeout = '30s';
  set jit = off`;

const SYNTAX = {
  createAdapter: () => new PostgresAdapter(),
  createQueryCompiler: () => new PostgresQueryCompiler(),
  createIntrospector: (db: Queries) => new PostgresIntrospector(db),
};

export class Connections {
  readonly #pool: pg.Pool;
  readonly #queries = new WeakMap<pg.PoolClient, Queries>();
  readonly #failures = new WeakMap<pg.PoolClient, Error>();

  constructor(config: pg.ClientConfig) {
    // The pool drops an idle connection that breaks, and the next call makes another.
    this.#pool = new pg.Pool({ ...config, max: 10, idleTimeoutMillis: 60_000 }).on("error", () => {});
  }

  async use<Result>(work: (db: Queries) => Promise<Result>): Promise<Result> {
    const client = await this.#pool.connect().catch(throwDriverError);
    try {
      return await work(this.#queries.get(client) ?? (await this.#prepare(client)));
    } finally {
      // Closing a connection that has failed also rolls back whatever was open on it.
      client.release(this.#failures.has(client));
    }
  }

  close(): Promise<void> {
    return this.#pool.end();
  }

  async #prepare(client: pg.PoolClient): Promise<Queries> {
    const remember = (error: Error): void => {
      if (!this.#failures.has(client)) this.#failures.set(client, error);
    };
    const fail = (error: Error): never => {
      remember(error);
      return throwDriverError(error);
    };
    client.on("error", remember);
    await client.query(SETTINGS).catch(fail);
    const db = createQueries(SYNTAX, async (sql, parameters) => {
      // When the connection broke between two queries, the second is told why.
      const failure = this.#failures.get(client);
      if (failure) throwDriverError(failure);
      const { rows, rowCount } = await client.query(sql, parameters).catch(fail);
      return { rows, numAffectedRows: BigInt(rowCount ?? 0) };
    });
    this.#queries.set(client, db);
    return db;
  }
}
