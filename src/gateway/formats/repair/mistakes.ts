import { FAULTS } from "../../../contracts/repairs.ts";
import type { Mistake, UpstreamFailure } from "../exchange.ts";
import type { RequestMessage } from "../messages.ts";

const CALL_AGAIN = "Make the call again, through the tool-calling interface.";

/** What the model is told. Stored conversations hold some of these word for word: see `noteOn`. */
const FEEDBACK: Readonly<Record<Mistake["kind"], string>> = {
  unreadable_call: `A tool call of yours could not be read, so it was not made. Use one of the tools that you were given, by its exact name, with all of its arguments. ${CALL_AGAIN} If it was only an example, say so and put it in a code block.`,
  dropped_call: `Your reply announced a tool call, but no call arrived, so nothing was done. ${CALL_AGAIN}`,
  broken_json: `The arguments of a tool call of yours were not one complete, valid JSON object, so that call was not made. Escape quotation marks and backslashes inside strings, and split a long input over several calls. ${CALL_AGAIN}`,
  nameless_call: `A tool call of yours had no tool name, so it was not made. ${CALL_AGAIN}`,
  blank_reply:
    "Your reply was empty: it had no answer and no tool call. Make the next call, or give your answer as text.",
  repetition:
    "Your reply kept repeating the same text, so it was stopped. Without repeating yourself, make the next call or give your answer.",
  bad_summary: "No tool can be called now. Write the whole summary that was asked for in this reply, as plain text.",
};

/** How servers report a mistake that they caught themselves, as a finish reason or in an error. */
const REPORTED: readonly (readonly [Mistake["kind"], RegExp])[] = [
  ["repetition", /^(?=\w+$).*(?:repetiti|repeat|loop)|token repeat limit|repetition (?:was )?detected/i],
  [
    "unreadable_call",
    /malformed.(?:function|tool).call|unexpected_tool_call|tool_use_failed|failed to call a function/i,
  ],
  [
    "unreadable_call",
    /tool call validation failed|(?:error parsing|failed to parse) tool.call|failed to parse input at pos/i,
  ],
];

const MAX_SHOWN_CHARS = 2000;

/** Keeps both ends of a long text, where faults mostly lie. */
export function abridge(text: string): string {
  const half = MAX_SHOWN_CHARS / 2;
  return text.length <= MAX_SHOWN_CHARS ? text : `${text.slice(0, half)}\n[…]\n${text.slice(-half)}`;
}

/** The mistake that a server's own words report, if they report one. */
export function reportedMistake(words: string): Mistake["kind"] | undefined {
  return REPORTED.find(([, wording]) => wording.test(words))?.[0];
}

/** The failure of an attempt that ended in a mistake. */
export function toFailure(mistake: Mistake): UpstreamFailure {
  const { kind, sent, reported } = mistake;
  const message = `The model ${FAULTS[kind]}.${reported ? ` Its server says: ${reported}` : ""}`;
  return { kind: "mistake", message, mistake: { ...mistake, sent: abridge(sent || (reported ?? "")) } };
}

/** The messages that, added to a request, show the model its reply and tell it what was wrong. */
export function feedbackOn({ kind, said, reported }: Mistake): RequestMessage[] {
  return [
    { role: "assistant", content: said.trim() === "" ? "(no reply)" : abridge(said.trim()) },
    { role: "user", content: FEEDBACK[kind] + (reported ? `\nThe server said: ${abridge(reported)}` : "") },
  ];
}

/**
 * Where sound calls stand beside the mistake, they run first. The note then ends the reply, so that the client's history
 * carries it, and the history pass moves it behind their results.
 */
export function noteOn(kind: Mistake["kind"]): string {
  return `[Note to the model: ${FEEDBACK[kind]}]`;
}

const NOTES: ReadonlySet<unknown> = new Set((Object.keys(FEEDBACK) as Mistake["kind"][]).map(noteOn));

/** Only these very words count, so that a model cannot put its own into the user's mouth. */
export function isNote(text: unknown): boolean {
  return typeof text === "string" && text.startsWith("[Note") && NOTES.has(text);
}
