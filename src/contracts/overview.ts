import { z } from "zod";
import { promptPartsSchema } from "./models.ts";

/** The argument of the TodoWrite tool. */
export const todosSchema = z.array(
  z.object({ content: z.string(), status: z.enum(["pending", "in_progress", "completed"]) }),
);
export type Todo = z.infer<typeof todosSchema>[number];

/** What holds for a session as a whole, and so cannot be told from one page of its log. */
export const overviewSchema = z.object({
  /** Tokens in the main agent's last request and reply. Null before the first, and after a summary or `/clear`. */
  context: z.object({ used: z.number(), window: z.number(), parts: promptPartsSchema.optional() }).nullable(),
  /** The main agent's latest list. */
  todos: todosSchema,
  /** What goes on although no turn does, such as a dev server. Interrupting the session ends it. */
  background: z.array(z.string()),
  /** The numbers of the events that edits have left behind, both ends included. */
  discarded: z.array(z.object({ from: z.number(), to: z.number() })),
});
export type Overview = z.infer<typeof overviewSchema>;

export function isDiscarded(seq: number, discarded: Overview["discarded"]): boolean {
  return discarded.some(({ from, to }) => from <= seq && seq <= to);
}
