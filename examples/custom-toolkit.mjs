// A toolkit of your own: the model reads its guide when it needs it, and each function asks for permission by its name.
import { createHost, defineFunction } from "roundhouse-agent";
import { z } from "zod";
import { scratchFolders, scriptedModel } from "./scratch.mjs";

const stock = new Map([["bolts", 40]]);
const warehouse = {
  name: "warehouse",
  description: "Look up and reserve stock.",
  index: "# Warehouse\nReserve only what an order needs.",
  functions: [
    defineFunction({
      name: "reserve",
      description: "Reserve some of an item, and say how many are left.",
      input: z.object({ item: z.string(), count: z.int().positive() }),
      needsPermission: true,
      async run({ item, count }) {
        if ((stock.get(item) ?? 0) < count) throw new Error(`There are not ${count} ${item}.`);
        stock.set(item, stock.get(item) - count);
        return `${stock.get(item)} ${item} are left.`;
      },
    }),
  ],
};

const { cwd, home, env } = scratchFolders();
const call = (tool, input) => ({ toolCalls: [{ name: `mcp__roundhouse-toolkit__${tool}`, input }] });
const model = await scriptedModel([
  call("read_toolkit", { toolkit: "warehouse" }),
  call("skill_invoke", { toolkit: "warehouse", function: "reserve", arguments: { item: "bolts", count: 12 } }),
  { text: "Reserved." },
]);

const host = await createHost({
  home,
  env,
  config: model.config,
  toolkits: [warehouse],
  onPermission({ toolName, input }) {
    console.log(`Allowing ${toolName} with ${JSON.stringify(input)}`);
    return true;
  },
});
const session = await host.sessions.create({ cwd });
for await (const event of session.send("Reserve a dozen bolts")) {
  if (event.type === "tool_result") console.log(event.content[0].text);
}
await host.close();
await model.close();
