import type { Script } from "../../src/testing/index.ts";
import { collect, lastRequest, ofType, startWorld } from "../support/host.ts";

/** A light session on a model with an 8K window, which makes the calls that `use` is given unless it has a script. */
export async function startLight({ script = undefined as Script | undefined, settings = {}, handlers = {} } = {}) {
  let planned = [];
  const world = await startWorld(
    script ?? (() => (planned.length ? { toolCalls: planned.splice(0) } : { text: "Done." })),
    settings,
  );
  const mock = {
    ...world.config.providers.mock,
    models: { big: { contextWindow: 8192, vision: true }, roomy: { contextWindow: 200_000 } },
  };
  world.writeConfig({ ...world.config, providers: { mock } });
  const host = await world.openHost({ onPermission: () => true, ...handlers });
  const create = (options = {}) => host.sessions.create({ cwd: world.project, engine: "light", ...options });
  const session = await create();

  function begin(name: string, input: object, on = session) {
    planned = [{ name, input }];
    return on.send("Go");
  }
  async function use(name: string, input: object, on = session) {
    const events = await collect(begin(name, input, on));
    const [{ isError }] = ofType(events, "tool_result");
    return {
      text: lastRequest(world).toolResults.at(-1)?.text,
      isError,
      asked: ofType(events, "permission_request").length > 0,
    };
  }
  return { world, host, session, create, begin, use };
}
