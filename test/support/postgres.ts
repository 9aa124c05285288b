import { randomUUID } from "node:crypto";
import pg from "pg";
import { onTestFinished, type TestContext } from "vitest";
import { need } from "./requirements.ts";

/** Runs one statement on a connection of its own. */
export async function queryPostgres(url: string, statement: string) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(statement)).rows;
  } finally {
    await client.end();
  }
}

/** The URL of a new, empty database that is dropped when the test ends. */
export async function createPostgresDatabase(context: TestContext) {
  const server = need(
    context,
    process.env.ROUNDHOUSE_TEST_DATABASE_URL || undefined,
    "Postgres at ROUNDHOUSE_TEST_DATABASE_URL",
  );
  const name = `roundhouse_test_${randomUUID().replaceAll("-", "")}`;
  await queryPostgres(server, `create database ${name}`);
  onTestFinished(async () => void (await queryPostgres(server, `drop database ${name} with (force)`)));
  const url = new URL(server);
  url.pathname = name;
  return url.href;
}
