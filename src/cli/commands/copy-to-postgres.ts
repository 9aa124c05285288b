import type { Command } from "commander";
import { resolveHome } from "../../config/home.ts";
import { RoundhouseError } from "../../contracts/errors.ts";
import { formatTable } from "../table.ts";

export function register(program: Command): void {
  program
    .command("copy-to-postgres")
    .description("copy the data folder's database to the empty Postgres database in ROUNDHOUSE_DATABASE_URL")
    .action(async () => {
      // Not an argument, because other users can read a process's arguments, and the URL holds a password.
      const databaseUrl = process.env.ROUNDHOUSE_DATABASE_URL;
      if (!databaseUrl) {
        throw new RoundhouseError("invalid_config", "ROUNDHOUSE_DATABASE_URL is not set.", {
          remedy: "Set it to the database to copy to: postgres://USER:PASSWORD@HOST:5432/DATABASE",
        });
      }
      const { copyToPostgres } = await import("../../store/copy-to-postgres.ts");
      const { target, tables } = await copyToPostgres(resolveHome(process.env), databaseUrl);
      console.log(
        formatTable(
          ["Table", { title: "Rows", align: "right" }],
          tables.map(({ table, rows }) => [table, rows]),
        ),
      );
      console.log(`\nCopied to ${target}. Keep ROUNDHOUSE_DATABASE_URL set to use it.`);
      console.log("The config and saved keys stay in the data folder, and so does the old database.");
    });
}
