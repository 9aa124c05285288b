import { z } from "zod";
import { type Task, taskInputSchema } from "../../contracts/assistant.ts";
import { shorten } from "../../contracts/text.ts";
import { builtInName, builtInProvider, builtInTool } from "../../tools/builtin/define.ts";
import { type HostTool, type McpProvider, type ToolContext, textResult } from "../../tools/provider.ts";
import type { Schedule } from "../schedule.ts";
import { firstRun, localTime } from "../timing.ts";

function describe({ taskId, prompt, cron, timeZone, paused, nextRunAt }: Task): string {
  const next = paused ? "paused" : `next ${localTime(nextRunAt ?? 0, timeZone)}`;
  return [taskId, cron ?? "once", next, shorten(prompt, 200)].join(" | ");
}

export function scheduleProvider(schedule: Schedule): McpProvider {
  const guidance = `A scheduled task knows only its prompt and your memory. The user's time zone is ${schedule.timeZone}: list tells the date and time there.`;
  const toolsFor = (context: ToolContext): HostTool[] => [
    builtInTool({
      name: "add",
      description: "Schedule a task or reminder. Give one of at, inMinutes and cron.",
      input: taskInputSchema,
      async run(input, { toolUseId, signal }) {
        if (input.cron) {
          await firstRun(input, input.timeZone ?? schedule.timeZone);
          const toolName = builtInName("schedule", "add");
          const reason = "The task will run, and cost money, again and again until it is removed.";
          const decision = await context.authorize({ toolUseId, toolName, input, reason }, signal);
          if (!decision.allowed) return textResult(decision.message, true);
        }
        return describe(await schedule.add(input, context.sessionId));
      },
    }),
    builtInTool({
      name: "list",
      description: "The date and time now, and the tasks to come.",
      input: z.object({}),
      async run() {
        const toCome = (await schedule.list()).filter(({ nextRunAt }) => nextRunAt !== null);
        return [`It is ${localTime(Date.now(), schedule.timeZone)}.`, ...toCome.map(describe)].join("\n");
      },
    }),
    builtInTool({
      name: "remove",
      description: "Remove a task.",
      input: z.object({ id: z.string() }),
      run: ({ id }) => schedule.remove(id).then(() => "Removed."),
    }),
  ];
  return builtInProvider("schedule", toolsFor, guidance);
}
