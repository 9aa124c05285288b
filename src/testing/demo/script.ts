import type { ScriptedAnswer, ScriptedRequest } from "../script.ts";
import { FAULTY_LINE, FIXED_LINE, SOURCE_FILE, TEST_COMMAND } from "./project.ts";

export const DEMO_PROMPT = "The test in this project fails. Find out why and fix it.";

const RUN_TEST = { name: "Bash", input: { command: TEST_COMMAND, description: "Run the test" } };
const OFF_SCRIPT =
  'I am a scripted model, so all I can do is mend this project\'s test: say "run the test". ' +
  "To work with a real model, add a provider and start a new session.";

/** The model's next reply. Each step follows from what the last tool really returned. */
export function demoReply({ messages, tools }: ScriptedRequest): ScriptedAnswer {
  if (tools.length === 0) return { text: "Fix the cart's total" };
  const turn = messages.slice(messages.findLastIndex((each) => each.role === "user" && each.toolResults.length === 0));
  const results = turn.flatMap(({ toolResults }) => toolResults);
  const last = results.at(-1);
  const file_path = SOURCE_FILE;

  if (!last) {
    const asked = turn[0]?.text.replace(/<system-reminder>.*?<\/system-reminder>/gs, "") ?? "";
    return /\b(test|fix)/i.test(asked)
      ? { text: "I'll run the test first.", toolCalls: [RUN_TEST] }
      : { text: OFF_SCRIPT };
  }
  if (results.length === 1 && last.text.includes("FAIL")) {
    return { text: "Three coffees cost as much as one.", toolCalls: [{ name: "Read", input: { file_path } }] };
  }
  if (last.name === "Read" && last.text.includes(FAULTY_LINE)) {
    const input = { file_path, old_string: FAULTY_LINE, new_string: FIXED_LINE };
    return { text: "`total` ignores the quantity.", toolCalls: [{ name: "Edit", input }] };
  }
  if (last.name === "Edit" && last.text.includes("has been updated")) return { toolCalls: [RUN_TEST] };
  if (last.name === "Bash" && last.text.includes("PASS") && !last.text.includes("FAIL")) {
    const fixed = "Fixed: `total` now multiplies each price by its quantity, and the test passes.";
    return { text: results.length > 1 ? fixed : "The test passes, so there is nothing to fix." };
  }
  return { text: `I stopped, because ${last.name} did not go as my script expects. Say "run the test" to try again.` };
}
