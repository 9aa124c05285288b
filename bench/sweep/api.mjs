import { strict as assert } from "node:assert";
import { COMMANDS } from "../../dist/contracts/commands/index.js";
import { quiet } from "../host/world.mjs";
import { CASES } from "./api-cases.mjs";
import { casesFor, compare, subjectOf } from "./measure.mjs";
import { withServers } from "./program.mjs";

export function api(folders) {
  const cases = casesFor(Object.keys(COMMANDS), CASES);
  return withServers(folders, async function* (served) {
    for (const [name, prepare] of cases) {
      const command = subjectOf(name);
      await quiet(Object.values(served).map(({ server }) => server));
      yield await compare(name, served, async (folder) => {
        const [input, isRight] = await prepare(folder);
        const startedAt = performance.now();
        const answer = await folder.call(command, input);
        const tookMs = performance.now() - startedAt;
        COMMANDS[command].output.parse(answer);
        assert(await isRight(answer), `A wrong answer: ${JSON.stringify(answer).slice(0, 500)}`);
        return tookMs;
      });
    }
  });
}
