import type { Command } from "commander";
import { loadAccessToken } from "../../api/access-token.ts";
import { launchLink, PRINTED_LINK_MS } from "../../api/launch-codes.ts";
import { resolveHome } from "../../config/home.ts";
import { parsePort, WEB_PORT } from "../server-process.ts";

export function register(program: Command): void {
  program
    .command("link")
    .description("print a link that signs one browser in to the running web app")
    .option("--port <number>", "the port that `serve` listens on", parsePort, WEB_PORT)
    .action(({ port }: { port: number }) => {
      const { token } = loadAccessToken(resolveHome(process.env), process.env);
      console.log(launchLink(`http://127.0.0.1:${port}`, token, PRINTED_LINK_MS));
    });
}
