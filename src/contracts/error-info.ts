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
export type ErrorCode = z.infer<typeof errorCodeSchema>;

export const errorInfoSchema = z.object({
  code: errorCodeSchema,
  message: z.string(),
  remedy: z.string().optional(),
});
/** An error as plain data, for events, API replies and other threads. */
export type ErrorInfo = z.infer<typeof errorInfoSchema>;
