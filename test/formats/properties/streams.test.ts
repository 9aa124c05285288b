import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { Exchange } from "../../../src/gateway/formats/exchange.ts";
import { foldStream } from "../../../src/gateway/formats/fold.ts";
import { answer, TOOLS } from "./arbitraries.ts";
import { assertValidStream } from "./stream-rules.ts";
import { startVendor, VENDORS } from "./vendors.ts";

const request = { tools: TOOLS, thinking: { type: "adaptive" }, messages: [{ role: "user", content: "Start" }] };
const calls = ["a", "世"].map((path) => ({ name: "Read", input: { path } }));
const RICH_ANSWER = { thinking: "Let me think", text: "Reading both", toolCalls: calls, deltaSize: 8 };
const FINISH = /"(finish_reason|finishReason|stop_reason)":"|response\.completed/;

const ODD_VALUES = [undefined, null, "", "text", "{", 0, -1, 1.5, 1e9, true, [], [null], ["a"], {}, { type: 1 }];
const edit = fc.record({
  kind: fc.constantFrom("remove", "repeat", "move", "mistype", "mistype", "mistype"),
  event: fc.nat(),
  place: fc.nat(),
  value: fc.constantFrom(...ODD_VALUES),
});

function read(exchange: Exchange, pieces: Uint8Array[]) {
  const reader = exchange.readReply();
  const stream = pieces.map((piece) => reader.push(piece)).join("") + reader.end();
  assertValidStream(stream, reader.failure !== undefined, exchange.url.includes("/v1/messages"));
  return { stream, failure: reader.failure };
}

function payloadsOf(bytes: Buffer): object[] {
  return [...bytes.toString().matchAll(/^data: ?(\{[^\r\n]*)/gm)].map(([, json]) => JSON.parse(json));
}

function frame(payloads: object[]) {
  return payloads.map((payload) => Buffer.from(`data: ${JSON.stringify(payload)}\n\n`));
}

/** Every field at any depth, as its owner and its name. */
function fieldsOf(value: unknown): [Record<string, unknown>, string][] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([name, child]) => [[value, name], ...fieldsOf(child)]);
}

function applyEdit(payloads: object[], { kind, event, place, value }) {
  const at = event % payloads.length;
  if (kind === "mistype") {
    const fields = fieldsOf(payloads[at]);
    const [owner, name] = fields[place % fields.length];
    owner[name] = structuredClone(value);
    return;
  }
  const [payload] = kind === "repeat" ? [structuredClone(payloads[at])] : payloads.splice(at, 1);
  if (kind !== "remove" || payloads.length === 0) payloads.splice(place % (payloads.length + 1), 0, payload);
}

// One vendor for each format and dialect.
const rows = VENDORS.filter((row) => VENDORS.find((other) => other[2] === row[2] && other[3] === row[3]) === row);

describe.each(rows)("a stream from %s/%s on %s", (...row) => {
  test("gives the model's answer, however its bytes are split", async () => {
    const vendor = await startVendor(row);
    await fc.assert(
      fc.asyncProperty(answer, fc.integer({ min: 1, max: 200 }), async (said, size) => {
        const { exchange, bytes } = await vendor.send(request, said);
        const pieces = Array.from({ length: Math.ceil(bytes.length / size) }, (_, index) =>
          bytes.subarray(index * size, (index + 1) * size),
        );
        const message = foldStream(read(exchange, pieces).stream);
        const content = message.content as { type: string; text?: string }[];
        expect(content.map(({ text }) => text ?? "").join("")).toBe(said.text ?? "");
        expect(content.filter(({ type }) => type === "tool_use")).toMatchObject(said.toolCalls);
        expect(message.stop_reason).toBe(said.toolCalls.length > 0 ? "tool_use" : "end_turn");
      }),
      { numRuns: 15 },
    );
  });

  test("fails if it is cut before its finish", async () => {
    const { exchange, bytes } = await (await startVendor(row)).send(request, RICH_ANSWER);
    const finish = bytes.toString("latin1").search(FINISH);
    fc.assert(
      fc.property(fc.nat(finish), (length) => {
        expect(read(exchange, [bytes.subarray(0, length)]).failure?.kind).toBe("server");
      }),
    );
  });

  test("is valid or fails when its events are shuffled", async () => {
    const { exchange, bytes } = await (await startVendor(row)).send(request, RICH_ANSWER);
    fc.assert(
      fc.property(fc.shuffledSubarray(payloadsOf(bytes)), (payloads) => {
        const { failure } = read(exchange, frame(payloads));
        if (!FINISH.test(JSON.stringify(payloads))) expect(failure).toBeDefined();
      }),
    );
  });

  test("is valid or fails when events are lost, repeated or moved, and fields are null or mistyped", async () => {
    const { exchange, bytes } = await (await startVendor(row)).send(request, RICH_ANSWER);
    const outcomes = new Set<string>();
    fc.assert(
      fc.property(fc.array(edit, { minLength: 1, maxLength: 8 }), (edits) => {
        const payloads = payloadsOf(bytes);
        for (const one of edits) applyEdit(payloads, one);
        outcomes.add(read(exchange, frame(payloads)).failure ? "failed" : "valid");
      }),
      { numRuns: Number(process.env.RUNS ?? 400) },
    );
    expect(outcomes).toEqual(new Set(["failed", "valid"]));
  });
});
