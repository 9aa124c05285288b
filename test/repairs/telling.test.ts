import { describe, expect, test } from "vitest";
import { BUILT_IN_FORMATS } from "../../src/contracts/models.ts";
import { foldStream } from "../../src/gateway/formats/fold.ts";
import { checkForLoop } from "../../src/gateway/loop-guard.ts";
import { assistant, call, callChunk, result, user } from "../formats/harness.ts";
import { assertValidStream } from "../formats/properties/stream-rules.ts";
import { HELLO, KEY, startGateway } from "../support/gateway.ts";
import { ARGS, ends, LS, says, TOOLS, WRITERS } from "./samples.ts";

/** One event a read, as from a model that is still writing. */
const raw = (...events: string[]) => ({
  status: 200,
  headers: { "content-type": "text/event-stream" },
  chunks: (async function* () {
    for (const event of events) yield await new Promise<string>((resolve) => setTimeout(resolve, 5, event));
  })(),
});
const historyOf = ({ body }) => body.messages ?? body.input ?? body.contents;
const callsIn = ({ content }) => content.filter(({ type }) => type === "tool_use");

async function repairsOf(core) {
  await core.gateway.close();
  const rows = await core.store.ledger.list({ limit: 10 });
  return rows.toReversed().flatMap(({ repairs }) => repairs);
}

describe.each([true, false])("with stream: %s", (stream) => {
  const messageOf = ({ body }) => {
    if (stream) assertValidStream(body, false, false);
    return stream ? foldStream(body) : JSON.parse(body);
  };

  test.each(BUILT_IN_FORMATS)(
    "a model that is told goes on in the same message, and the %s prefix holds",
    async (format) => {
      const cut = '<tool_call>{"name": "Bash", "argu';
      const { upstream, ask, core } = await startGateway(
        [
          { thinking: "Hm.", text: `On it.\n${cut}`, paceMs: 1 },
          { thinking: "Right.", text: WRITERS.qwen(LS.name, LS.input) },
          { text: "Done." },
        ],
        { provider: { format } },
      );
      const fields = { stream, tools: TOOLS, thinking: { type: "enabled", budget_tokens: 1024 } };
      const message = messageOf(await ask(fields));
      expect(callsIn(message)).toMatchObject([LS]);
      expect(JSON.stringify(message.content)).not.toContain("tool_call>");
      const messages = [...HELLO.messages, assistant(...message.content), user(result(callsIn(message)[0].id))];
      expect(messageOf(await ask({ ...fields, messages })).stop_reason).toBe("end_turn");

      const [first, told, next] = upstream.requests;
      expect(upstream.rejections).toEqual([]);
      expect(told.messages.slice(-2)).toMatchObject([
        { text: `On it.\n${cut}` },
        { text: expect.stringContaining("could not be read") },
      ]);
      for (const later of [told, next])
        expect(historyOf(later).slice(0, historyOf(first).length)).toEqual(historyOf(first));
      expect(await repairsOf(core)).toEqual([
        { kind: "unreadable_call", action: "told", sent: cut },
        { kind: "text_call", action: "repaired", sent: WRITERS.qwen(LS.name, LS.input) },
      ]);
    },
  );

  test("a model that never mends its mistake fails with the cause, and every try is paid for", async () => {
    const { upstream, ask, core, eventsOf } = await startGateway(() =>
      raw(...says(`I'll run it with ${KEY}.`), ends("tool_calls")),
    );
    const { error, status } = await ask({ stream, tools: TOOLS });
    expect(error.message).toMatch(/announced a tool call but made none.\nGave up after 4 attempts/);
    expect(status).toBe(stream ? 200 : 424);
    expect(upstream.requests.map(({ messages }) => messages.length)).toEqual([1, 3, 5, 7]);
    expect(eventsOf("usage")[0].tokens.output).toBe(40);
    const repairs = await repairsOf(core);
    expect(repairs.map(({ action }) => action)).toEqual(["told", "told", "told", "failed"]);
    expect(JSON.stringify(repairs)).not.toContain(KEY);
  });

  test("a sound call beside a bad one runs, and the model hears of the other after its result", async () => {
    const { upstream, ask } = await startGateway([
      raw(callChunk(0, "a", "", "{}"), callChunk(1, "b", "Bash", ARGS), ends("tool_calls")),
      { text: "Done." },
    ]);
    const message = messageOf(await ask({ stream, tools: TOOLS }));
    expect(callsIn(message)).toMatchObject([LS]);
    await ask({
      tools: TOOLS,
      messages: [...HELLO.messages, assistant(...message.content), user(result(callsIn(message)[0].id))],
    });
    expect(historyOf(upstream.requests[1]).slice(1)).toMatchObject([
      { role: "assistant", content: null },
      { role: "tool" },
      { role: "user", content: expect.stringContaining("had no tool name") },
    ]);
  });

  test("a summary is asked for again if only its analysis came", async () => {
    const whole = "<analysis>Hm.<summary>The gist.</summary>";
    const { ask } = await startGateway([{ text: "<analysis>Hm.</analysis>" }, { text: whole }]);
    const answer = await ask({ stream }, { "x-claude-code-request-class": "compaction" });
    expect(messageOf(answer).content).toEqual([{ type: "text", text: whole }]);
  });

  test("no part of a bad summary reaches the client", async () => {
    const { ask } = await startGateway([
      { text: `Let me look.\n${WRITERS.hermes(LS.name, LS.input)}`, paceMs: 1 },
      { text: "One moment.", toolCalls: [LS] },
      { text: "The summary." },
    ]);
    const answer = await ask({ stream, tools: TOOLS }, { "x-claude-code-request-class": "compaction" });
    expect(messageOf(answer).content).toEqual([{ type: "text", text: "The summary." }]);
  });

  test("a summary that quotes markup stays whole", async () => {
    const text = `<summary>The model wrote\n${WRITERS.hermes(LS.name, LS.input)}\nin vain.</summary>`;
    const { ask } = await startGateway([{ text }]);
    const answer = await ask({ stream, tools: TOOLS }, { "x-claude-code-request-class": "compaction" });
    expect(messageOf(answer).content).toEqual([{ type: "text", text }]);
  });
});

test("a passing failure between two tries is retried, though text has gone out", async () => {
  const refusal = { error: "invalid_request", message: "error parsing tool call: raw='{'" } as const;
  const { ask, upstream } = await startGateway([
    raw(...says("On it."), ends("tool_calls")),
    { error: "server" },
    refusal,
    { toolCalls: [LS] },
  ]);
  const { body } = await ask({ tools: TOOLS });
  assertValidStream(body, false, false);
  expect(foldStream(body).content).toMatchObject([{ text: "On it." }, LS]);
  expect(upstream.requests.map(({ messages }) => messages.length)).toEqual([1, 3, 3, 5]);
});

test("Claude's message keeps only the thinking that answers the client's own request", async () => {
  const { ask } = await startGateway(
    [
      { thinking: "First.", paceMs: 1 },
      { thinking: "Second.", text: "42" },
    ],
    {
      provider: { format: "anthropic", models: { "claude-sonnet-4-6": {} } },
      route: { model: "work/claude-sonnet-4-6" },
    },
  );
  const { body } = await ask({ model: "claude-sonnet-4-6", thinking: { type: "adaptive" } });
  expect(foldStream(body).content).toMatchObject([{ thinking: "First." }, { text: "42" }]);
});

test("a model that left its reasoning in one answer streams the next one's as reasoning", async () => {
  const { ask } = await startGateway(() => raw(...says("A thought.\n", "</think>\n\n", "42"), ends()));
  await ask();
  expect(foldStream((await ask()).body).content).toMatchObject([{ thinking: "A thought.\n" }, { text: "42" }]);
});

describe("the guard against loops", () => {
  const steps = (count: number, step: (n: number) => [object, string]) =>
    Array.from({ length: count }, (_, n) => [
      assistant(call(`c${n}`, "Bash", step(n)[0])),
      user(result(`c${n}`, step(n)[1])),
    ]).flat();
  const check = (messages, lastStepMs = 0) =>
    checkForLoop({ model: "m", messages: [user("Go"), ...messages] }, lastStepMs);
  const same = (n: number): [object, string] => [
    { command: "cat a", description: `Try ${n}` },
    n % 5 ? "A" : "A\n\n<system-reminder>Hi</system-reminder>",
  ];

  test.each([1, 2, 3, 5])("warns and then stops a circle of %i steps, and each request extends the last", (length) => {
    const history = steps(length + 12, (n) => (length > 1 ? [{ command: `cat ${n % length}` }, "A"] : same(n)));
    const checks = Array.from({ length: length + 12 }, (_, n) => check(history.slice(0, 2 * n + 2)));
    expect(checks.flatMap(({ newest }) => newest?.verdict ?? [])).toEqual(["warn", "warn", "stop"]);
    for (const { request } of checks)
      expect(checks.at(-1).request.messages.slice(0, request.messages.length)).toEqual(request.messages);
  });

  test("leaves polling, waiting and a new message alone", () => {
    expect(check(steps(50, (n) => [{ command: "status" }, `${n}%`])).newest).toBeUndefined();
    expect(check(steps(13, (n) => [{ description: `Note ${n}` }, "Saved"])).newest).toBeUndefined();
    expect(check(steps(14, same), 30_000).newest).toBeUndefined();
    expect(check([...steps(14, same), user("Try again")]).newest).toBeUndefined();
  });
});
