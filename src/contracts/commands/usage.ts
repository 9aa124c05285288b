import { z } from "zod";
import {
  ledgerEntrySchema,
  requestBodiesSchema,
  usageGroupingSchema,
  usageRowSchema,
  usageTotalsSchema,
} from "../ledger.ts";
import { quotaWindowsSchema } from "../models.ts";
import { command, inSession, nothing } from "./command.ts";

const filter = { sessionId: inSession.sessionId.optional(), since: z.number().optional() };

export const usageCommands = {
  "usage:totals": command("Requests, tokens and cost, added up.", z.strictObject(filter), usageTotalsSchema),
  "usage:summary": command(
    "Requests, tokens and cost by group. Days are those of `timeZone`; a session's row has its title.",
    z.strictObject({ ...filter, by: usageGroupingSchema, timeZone: z.string().max(100).default("UTC") }),
    z.object({ rows: z.array(usageRowSchema.extend({ title: z.string().nullable().optional() })) }),
  ),
  "quota:list": command(
    "The 5-hour and 7-day windows that each provider last reported.",
    nothing,
    z.object({
      quotas: z.array(z.object({ providerId: z.string(), windows: quotaWindowsSchema, updatedAt: z.number() })),
    }),
  ),
  "inspector:listRequests": command(
    "A session's model requests, the newest first.",
    z.strictObject({ ...inSession, limit: z.int().min(1).max(10_000).default(100) }),
    z.object({ requests: z.array(ledgerEntrySchema) }),
  ),
  "inspector:getBodies": command(
    "A request and its reply as the provider saw them, redacted. Null once they have made room for newer ones.",
    z.strictObject({ bodiesId: z.string().max(200) }),
    z.object({ bodies: requestBodiesSchema.nullable() }),
  ),
};
