import { z } from "zod";

export const exportFormatSchema = z.enum(["markdown", "json"]);
export type ExportFormat = z.infer<typeof exportFormatSchema>;

export const importOptionsSchema = z.strictObject({
  /** Default: the folder that the file names. */
  cwd: z.string().min(1).optional(),
  /** Default: the model of an export, or the default model for a Claude Code session. */
  model: z.string().optional(),
});
export type ImportOptions = z.input<typeof importOptionsSchema>;

/** One of the user's own Claude Code sessions, which can be imported. */
export const claudeCodeSessionSchema = z.object({
  id: z.string(),
  title: z.string().nullable(),
  cwd: z.string().nullable(),
  updatedAt: z.number(),
  bytes: z.number(),
});
export type ClaudeCodeSession = z.infer<typeof claudeCodeSessionSchema>;
