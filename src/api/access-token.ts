import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { readPrivateFile, writePrivateFile } from "../config/private-file.ts";
import type { Environment } from "../contracts/environment.ts";

export interface AccessToken {
  token: string;
  /** Where it is kept, in words for the user. */
  source: string;
}

/** A generated token is kept, so that clients outlive a restart. It lies in the data folder, which agents cannot read. */
export function loadAccessToken(home: string, env: Environment): AccessToken {
  const given = env.ROUNDHOUSE_TOKEN?.trim();
  if (given) return { token: given, source: "ROUNDHOUSE_TOKEN" };
  const path = join(home, "api-token");
  const saved = readPrivateFile(path)?.trim();
  const token = saved || randomBytes(32).toString("base64url");
  if (!saved) writePrivateFile(path, `${token}\n`);
  return { token, source: path };
}
