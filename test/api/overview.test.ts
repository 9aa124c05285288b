import { expect, test } from "vitest";
import { Router } from "../../src/api/router.ts";
import { isDiscarded } from "../../src/contracts/overview.ts";
import { byTag, calls, ofType, startWorld } from "../support/host.ts";

const lists = (content, input) => [
  calls("TodoWrite", { todos: [{ content, activeForm: content, status: "pending" }] }),
  { text: `About ${content}`, usage: { input, output: 5 } },
];

test("the overview follows the conversation through an edit and /clear", async () => {
  const plans = { one: lists("One", 1000), two: lists("Two", 2000), fails: [{ error: "invalid_request" }] };
  const world = await startWorld(byTag(plans));
  const host = await world.openHost();
  const session = await host.sessions.create({ cwd: world.project });
  const overview = () => new Router(host).call("agent:getOverview", { sessionId: session.id });
  expect(await overview()).toEqual({ context: null, todos: [], background: [], discarded: [] });

  await session.send("#one").result();
  await session.send("#two", { messageId: "two" }).result();
  expect(await overview()).toMatchObject({ context: { used: 2005, window: 200_000 }, todos: [{ content: "Two" }] });

  await session.edit("two", "#fails").result();
  const { discarded, ...edited } = await overview();
  expect(edited).toMatchObject({ context: { used: 1005 }, todos: [{ content: "One" }] });
  const texts = ofType((await session.history()).events, "text");
  expect(texts.filter(({ seq }) => isDiscarded(seq, discarded)).map(({ text }) => text)).toEqual(["About Two"]);

  await session.send("/clear").result();
  expect(await overview()).toMatchObject({ context: null, todos: [] });
});
