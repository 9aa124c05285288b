import type { Generated } from "kysely";
import type { Rule } from "../../contracts/dialogs.ts";
import type { Database, Queries, Transaction } from "../database.ts";
import type { RuleTable } from "../store.ts";
import { required } from "./columns.ts";
import { derivedId } from "./derived-id.ts";

export interface RuleRow {
  id: Generated<number>;
  rule_id: string;
  cwd: string;
  tool_name: string;
  subject: string | null;
  created_at: number;
}

export async function createRules({ db, dialect: { text, serial } }: Transaction): Promise<void> {
  await db.schema
    .createTable("rules")
    .addColumn("id", serial)
    .addColumn("rule_id", text, (column) => column.notNull().unique())
    .addColumn("cwd", text, required)
    .addColumn("tool_name", text, required)
    .addColumn("subject", text)
    .addColumn("created_at", "double precision", required)
    .execute();
  await db.schema.createIndex("rules_by_folder").on("rules").column("cwd").execute();
}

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
