import pg from "pg";
import { RoundhouseError } from "../../contracts/errors.ts";

/** An "@" after the host means that a "/", "?" or "#" in the password has cut it, and put its rest on show. */
const WELL_FORMED = /^postgres(?:ql)?:\/\/[^/?#]*(?:[/?#][^@]*)?$/;

export interface PostgresSettings {
  config: pg.ClientConfig;
  /** Where it is, without the credentials. */
  name: string;
}

export function postgresSettings(databaseUrl: string): PostgresSettings {
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const config: pg.ClientConfig = {
    connectionString: databaseUrl.trim(),
    fallback_application_name: "roundhouse",
    connectionTimeoutMillis: 10_000,
    query_timeout: 60_000,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
    types,
  };
  if (!WELL_FORMED.test(databaseUrl.trim())) throw invalidUrl("it is not a Postgres URL");
  try {
    const { host, port, database } = new pg.Client(config);
    return { config, name: `postgres://${host}:${port}/${database ?? ""}` };
  } catch (error) {
    // The parser's own message may quote the URL.
    const { code, path } = error as NodeJS.ErrnoException;
    throw invalidUrl(path ? `cannot read ${path} (${code})` : "it cannot be parsed");
  }
}

function invalidUrl(reason: string): RoundhouseError {
  return new RoundhouseError("invalid_config", `The database URL (ROUNDHOUSE_DATABASE_URL) is unusable: ${reason}.`, {
    remedy: "Write it as postgres://USER:PASSWORD@HOST:5432/DATABASE, with any / ? # or @ in a value percent-encoded.",
  });
}
