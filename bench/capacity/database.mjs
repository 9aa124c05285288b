import { randomUUID } from "node:crypto";
import pg from "pg";
import { cpuMs } from "../support/processes.mjs";

/** A database of its own, on a server of this machine. Its users are told apart by the name that they connect under. */
export async function createDatabase(serverUrl) {
  const name = `roundhouse_bench_${randomUUID().replaceAll("-", "")}`;
  const urlFor = (user) => {
    const url = new URL(serverUrl);
    url.pathname = name;
    url.searchParams.set("application_name", user);
    return url.href;
  };
  const server = new pg.Client(serverUrl);
  await server.connect();
  await server.query(`create database ${name}`);
  const client = new pg.Client(urlFor("bench"));
  await client.connect();
  await client.query("set search_path = roundhouse");
  const query = async (text, values) => (await client.query(text, values)).rows;

  return {
    urlFor,
    query,
    /** Of the server's processes that serve this user. */
    async cpuMs(user) {
      const sql = "select pid from pg_stat_activity where datname = $1 and application_name = $2";
      return (await query(sql, [name, user])).reduce((total, { pid }) => total + cpuMs(pid), 0);
    },
    async drop() {
      await client.end();
      await server.query(`drop database ${name} with (force)`);
      await server.end();
    },
  };
}
