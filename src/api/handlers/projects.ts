import type { projectCommands } from "../../contracts/commands/projects.ts";
import type { Projects } from "../../sessions/projects.ts";
import type { Handlers } from "./handlers.ts";

export function projectHandlers(projects: Projects): Handlers<typeof projectCommands> {
  return {
    "project:browse": ({ path }) => projects.browse(path),
    "project:listFiles": async ({ cwd, query }) => ({ files: await projects.files(cwd, query) }),
    "project:listSlashCommands": async (input) => ({ commands: await projects.slashCommands(input) }),
  };
}
