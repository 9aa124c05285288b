import type { Rule } from "../../contracts/dialogs.ts";
import type { Database, Queries } from "../database.ts";
import type { RuleTable } from "../store.ts";
import { derivedId } from "./derived-id.ts";

export function ruleTable({ read, write }: Database): RuleTable {
  return {
    list: (cwd) =>
      read((db) => {
        const query = db
          .selectFrom("rules")
          .select(["rule_id as ruleId", "cwd", "tool_name as toolName", "subject", "created_at as createdAt"])
          .orderBy("id");
        return (cwd === undefined ? query : query.where("cwd", "=", cwd)).execute();
      }),

    revoke: (ruleId) =>
      write(async ({ db }) => {
        const { numDeletedRows } = await db.deleteFrom("rules").where("rule_id", "=", ruleId).executeTakeFirst();
        return numDeletedRows > 0n;
      }),
  };
}

/** A rule is kept once, however often it is saved, so that revoking it leaves no twin. */
export async function saveRule(db: Queries, cwd: string, { toolName, subject }: Rule): Promise<void> {
  await db
    .insertInto("rules")
    .values({ rule_id: derivedId(cwd, toolName, subject), cwd, tool_name: toolName, subject, created_at: Date.now() })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}
