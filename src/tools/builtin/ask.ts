import { z } from "zod";
import { questionSchema } from "../../contracts/dialogs.ts";
import { type HostTool, type McpProvider, type ToolContext, textResult } from "../provider.ts";
import { builtInName, builtInProvider, builtInTool } from "./define.ts";

const TOOL_NAME = builtInName("ask", "ask");

const input = z.object({
  questions: z
    .array(questionSchema)
    .min(1)
    .max(4)
    .refine((all) => new Set(all.map(({ question }) => question)).size === all.length, "each question must differ"),
});

const GUIDANCE = `To put a question with choices to the user, call ${TOOL_NAME}.`;
const toolsFor = (context: ToolContext): HostTool[] => [
  builtInTool({
    name: "ask",
    description: "Ask the user multiple-choice questions and wait. They can also type their own answer.",
    input,
    async run({ questions }, { toolUseId, signal }) {
      const call = { toolUseId, toolName: TOOL_NAME, input: { questions } };
      const outcome = await context.ask(call, questions, signal);
      return outcome.answered ? JSON.stringify(outcome.answers) : textResult(outcome.message, true);
    },
  }),
];

export const askProvider: McpProvider = builtInProvider("ask", toolsFor, GUIDANCE);
