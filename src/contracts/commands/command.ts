import { z } from "zod";

export interface Command<Input extends z.ZodType = z.ZodType, Output extends z.ZodType = z.ZodType> {
  summary: string;
  input: Input;
  output: Output;
}

export function command<Input extends z.ZodType, Output extends z.ZodType>(
  summary: string,
  input: Input,
  output: Output,
): Command<Input, Output> {
  return { summary, input, output };
}

export const nothing = z.strictObject({});
export const inSession = { sessionId: z.string().min(1).max(200) };
