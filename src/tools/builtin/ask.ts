import { z } from "zod";
import { questionSchema } from "../../contracts/dialogs.ts";
import { defineTool, type McpProvider, qualifiedName, textResult } from "../provider.ts";

const SERVER = "roundhouse-ask";
const TOOL_NAME = qualifiedName({ name: SERVER }, { name: "ask" });

const input = z.object({
  questions: z
    .array(questionSchema)
    .min(1)
    .max(4)
    .refine((all) => new Set(all.map(({ question }) => question)).size === all.length, "each question must differ"),
});

export const askProvider: McpProvider = {
  name: "ask",
  provide: (context) => [
    {
      name: SERVER,
      guidance: `To put a question with choices to the user, call ${TOOL_NAME}.`,
      tools: [
        defineTool({
          name: "ask",
          description: "Ask the user multiple-choice questions and wait. They can also type their own answer.",
          input,
          needsPermission: false,
          async run({ questions }, { toolUseId, signal }) {
            const call = { toolUseId, toolName: TOOL_NAME, input: { questions } };
            const outcome = await context.ask(call, questions, signal);
            return outcome.answered ? textResult(JSON.stringify(outcome.answers)) : textResult(outcome.message, true);
          },
        }),
      ],
    },
  ],
};
