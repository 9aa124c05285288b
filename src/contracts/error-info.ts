import { z } from "zod";

export const errorCodeSchema = z.enum([
  "invalid_input",
  "invalid_config",
  "missing_key",
  "not_found",
  "conflict",
  "unauthorized",
  "forbidden",
  "too_large",
  "spending_cap",
  "unsupported",
  "lease_lost",
  "storage",
  "upstream",
  "engine",
  "closed",
  "internal",
]);
/** The kind of an error. Programs branch on this, since messages change. */
export type ErrorCode = z.infer<typeof errorCodeSchema>;

export const paramsSchema = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]));
/** The facts of a notice or an error, from which an interface can word its own remedy. */
export type Params = z.infer<typeof paramsSchema>;

export const errorInfoSchema = z.object({
  code: errorCodeSchema,
  message: z.string(),
  remedy: z.string().optional(),
  /** A stable name for the exact cause, such as `day_cap_reached`, where `code` alone does not say what to do. */
  reason: z.string().optional(),
  params: paramsSchema.optional(),
});
/** An error as plain data, for events, API replies and other threads. */
export type ErrorInfo = z.infer<typeof errorInfoSchema>;
