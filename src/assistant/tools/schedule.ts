import { z } from "zod";
import { type Task, taskInputSchema } from "../../contracts/assistant.ts";
import { shorten } from "../../contracts/text.ts";
import { defineTool, type McpProvider, qualifiedName, textResult } from "../../tools/provider.ts";
import type { Schedule } from "../schedule.ts";
import { firstRun, localTime } from "../timing.ts";

const SERVER = "roundhouse-schedule";

function describe({ taskId, prompt, cron, timeZone, paused, nextRunAt }: Task): string {
  const next = paused ? "paused" : `next ${localTime(nextRunAt ?? 0, timeZone)}`;
  return [taskId, cron ?? "once", next, shorten(prompt, 200)].join(" | ");
}

export function scheduleProvider(schedule: Schedule): McpProvider {
  return {
    name: "schedule",
    provide: (context) => [
      {
        name: SERVER,
        guidance: `A scheduled task knows only its prompt and your memory. The user's time zone is ${schedule.timeZone}: list tells the date and time there.`,
        tools: [
          defineTool({
            name: "add",
            description: "Schedule a task or reminder. Give one of at, inMinutes and cron.",
            input: taskInputSchema,
            needsPermission: false,
            async run(input, { toolUseId, signal }) {
              if (input.cron) {
                await firstRun(input, input.timeZone ?? schedule.timeZone);
                const toolName = qualifiedName({ name: SERVER }, { name: "add" });
                const reason = "The task will run, and cost money, again and again until it is removed.";
                const decision = await context.authorize({ toolUseId, toolName, input, reason }, signal);
                if (!decision.allowed) return textResult(decision.message, true);
              }
              return textResult(describe(await schedule.add(input, context.sessionId)));
            },
          }),
          defineTool({
            name: "list",
            description: "The date and time now, and the tasks to come.",
            input: z.object({}),
            needsPermission: false,
            async run() {
              const toCome = (await schedule.list()).filter(({ nextRunAt }) => nextRunAt !== null);
              return textResult(
                [`It is ${localTime(Date.now(), schedule.timeZone)}.`, ...toCome.map(describe)].join("\n"),
              );
            },
          }),
          defineTool({
            name: "remove",
            description: "Remove a task.",
            input: z.object({ id: z.string() }),
            needsPermission: false,
            async run({ id }) {
              await schedule.remove(id);
              return textResult("Removed.");
            },
          }),
        ],
      },
    ],
  };
}
