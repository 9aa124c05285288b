import { z } from "zod";

/** The mistakes of models and their servers that the gateway knows, each as it is told to people. */
export const FAULTS = {
  text_call: "wrote a tool call as text",
  unreadable_call: "wrote a tool call that cannot be read",
  dropped_call: "announced a tool call but made none",
  broken_json: "sent arguments that are not valid JSON",
  glued_arguments: "sent several sets of arguments as one",
  cumulative_arguments: "repeated the arguments so far in each piece",
  nameless_call: "made a tool call with no name",
  duplicate_call: "made the same call twice in a row",
  tool_name: "misspelled a tool's name",
  loose_arguments: "sent arguments in another shape than the tool's",
  edit_whitespace: "sent an edit whose white space is not the file's",
  call_loop: "kept repeating the same calls with the same results",
  blank_reply: "gave no answer and made no call",
  repetition: "kept repeating the same text",
  no_finish_reason: "did not say why its reply ended",
  think_tag: "left its reasoning in the answer",
  template_tags: "left its template's tags in the answer",
  bad_summary: "gave no summary when asked for one",
} as const;
export type FaultKind = keyof typeof FAULTS;

/** One mistake in a reply, and what the gateway did about it. */
export const repairSchema = z.object({
  kind: z.enum(Object.keys(FAULTS) as FaultKind[]),
  /** `told`: the model was told what was wrong, and tried again. `failed`: the request failed for it. */
  action: z.enum(["repaired", "told", "failed"]),
  /** The part of the reply at fault, as the model sent it. A long one is cut. */
  sent: z.string(),
});
export type Repair = z.infer<typeof repairSchema>;
