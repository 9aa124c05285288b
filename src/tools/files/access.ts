import { join, resolve } from "node:path";
import { RoundhouseError } from "../../contracts/errors.ts";
import type { SessionContext } from "../../contracts/session-context.ts";
import type { CallGate } from "../call-gate.ts";
import type { ToolServices } from "../services.ts";
import type { FileAccess } from "../toolkits/toolkit.ts";
import { contains, realTarget, runsCode } from "./paths.ts";

/** Local files for a tool of the host, on the terms of Read and Write. `asker` is named in the dialog. */
export function fileAccess(
  { store, home, env }: Pick<ToolServices, "store" | "home" | "env">,
  { sessionId, cwd, trusted }: Pick<SessionContext, "sessionId" | "cwd" | "trusted">,
  gate: CallGate,
  asker: string,
): FileAccess {
  async function locate(path: string): Promise<string> {
    const userHome = env.HOME ?? env.USERPROFILE;
    const real = await realTarget(
      userHome && /^~[\\/]/.test(path) ? join(userHome, path.slice(2)) : resolve(cwd, path),
    );
    if (contains(await realTarget(home), real) || contains("/proc", real)) {
      throw new RoundhouseError("forbidden", `${path} is closed to the agent: it may hold keys`);
    }
    return real;
  }

  async function ask(toolName: "Read" | "Write", real: string): Promise<void> {
    await gate.require(toolName, { file_path: real }, `${asker} wants to ${toolName.toLowerCase()} this file.`);
    if ((await locate(real)) !== real) throw new RoundhouseError("forbidden", `${real} became a link while it waited`);
  }

  return {
    async forReading(path) {
      const real = await locate(path);
      if (contains(cwd, real)) return real;
      if (!trusted) {
        throw new RoundhouseError("forbidden", `${real} is outside the session's folder, which is not trusted`, {
          remedy: "Use a file inside the folder, or have the user run `roundhouse trust`.",
        });
      }
      await ask("Read", real);
      return real;
    },

    async forWriting(path) {
      const real = await locate(path);
      const ordinary = contains(cwd, real) && !runsCode(cwd, path, real);
      if (!ordinary || (await store.sessions.get(sessionId))?.permissionMode !== "acceptEdits")
        await ask("Write", real);
      return real;
    },
  };
}
