import type { Expression, Kysely, SelectQueryBuilder } from "kysely";
import type { Tables } from "./schema.ts";
import type { Word } from "./search/words.ts";
import type { StoreChange } from "./store.ts";
import type { TableCall } from "./worker-protocol.ts";

export type Queries = Kysely<Tables>;

/** All that the tables need to know about the database under them. */
export interface Dialect {
  /** The database's clock. */
  now: Expression<number>;
  /** The column that says where a row of any table lies. */
  rowAddress: Expression<unknown>;
  /** Keeps other writers off the selected rows until the transaction ends. */
  locked<Table extends keyof Tables, Row>(
    query: SelectQueryBuilder<Tables, Table, Row>,
  ): SelectQueryBuilder<Tables, Table, Row>;
  hasTable(db: Queries, name: string): Promise<boolean>;
  /** The entries that have all the terms. */
  searchEntries(db: Queries, terms: Word[]): SelectQueryBuilder<Tables, "search_entries", object>;
}

export interface Transaction {
  db: Queries;
  dialect: Dialect;
  /** Tells other processes, if the transaction commits. */
  announce(change: StoreChange): void;
}

export interface Database {
  /** Names it in errors. Holds no password. */
  name: string;
  dialect: Dialect;
  read<Result>(work: (db: Queries) => Promise<Result>): Promise<Result>;
  /** `work` may be run again after a rollback, so it must have no effect outside the transaction. */
  write<Result>(work: (transaction: Transaction) => Promise<Result>): Promise<Result>;
  /** Calls of one queue run in the order they were made. */
  queueOf(call: TableCall): string;
  /** Drops the copies of deleted rows that the database keeps outside its tables, where it can. */
  purgeDeleted(): Promise<void>;
  /** Reports what other connections announce, from now until `close`. */
  watch(listener: (changes: StoreChange[]) => void): Promise<void>;
  /** Looks for those announcements, in a database that cannot send them. */
  poll?(): Promise<void>;
  close(): Promise<void>;
}
