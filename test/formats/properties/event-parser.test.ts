import fc from "fast-check";
import { expect, test } from "vitest";
import { EventParser } from "../../../src/gateway/formats/reply/event-parser.ts";

/** `$` stands for a string and `#` for a number. */
const FRAMES = [
  '{"id":"c1","choices":[{"index":0,"delta":{"content":$},"finish_reason":null}]}',
  '{"type":"delta","sequence_number":#,"delta":$,"obfuscation":$}',
  '{"parts":[1,[$]],"2":0,"1":0}',
  '{"count":#}',
  '{"nul":"\\u0000","text":$}',
  '{"__proto__":$}',
  '{"__proto__":{"a":1},"text":$}',
  '{"parts":[[$,#],{"text":$}],"usage":{"count":#},"nul":"\\u0000"}',
  '{"b":$,"2":#,"1":$,"b":$}',
  '{"__proto__":{"text":$},"constructor":$}',
  '{"zero":-0,"huge":1e999,"text":$}',
  '{"zero":0,"huge":null,"text":$}',
  '{"quoted":"\\"\\u0000","text":$}',
  '{ "spaced": $ }',
  "[#,$]",
  "$",
  "#",
];
const usualString = fc.oneof(fc.string(), fc.string({ unit: "binary" })).map((text) => JSON.stringify(text));
const usualNumber = fc.nat().map(String);
const odd = fc.constantFrom(
  ...[
    '"\\u0000"',
    '"\\ud83d"',
    '"\\x"',
    '"\t"',
    '"a\\"',
    '"a\\\\"',
    '"a","error":"b"',
    '"a"}',
    '"',
    '"\u2028"',
    '"\\\n"',
  ],
  ...["null", "true", "{}", "[]", "", "01", "-0", "-1", "1.5", "1e3", "1,2", "9".repeat(400), '"x" '],
);
const rarelyOdd = (usual) => fc.oneof({ arbitrary: usual, weight: 12 }, odd);
const values = fc.record({
  $: fc.array(rarelyOdd(usualString), { minLength: 3, maxLength: 3 }),
  "#": fc.array(rarelyOdd(usualNumber), { minLength: 2, maxLength: 2 }),
  tail: rarelyOdd(fc.constant("")),
});
const run = fc.tuple(fc.constantFrom(...FRAMES), fc.array(values, { minLength: 8, maxLength: 30 }));

function outcome(parse) {
  try {
    const value = parse();
    return { value, order: JSON.stringify(value) };
  } catch {
    return "refused";
  }
}

test("events read as JSON.parse reads them, whatever came before, and stay so", () => {
  fc.assert(
    fc.property(fc.array(run, { minLength: 1, maxLength: 4 }), (runs) => {
      const texts = runs.flatMap(([frame, events]) =>
        events.map((event) => {
          const used = { $: 0, "#": 0 };
          return frame.replace(/[$#]/g, (kind) => event[kind][used[kind]++]) + event.tail;
        }),
      );
      const parser = new EventParser();
      const read = texts.map((text) => outcome(() => parser.parse(text)));
      expect(read).toEqual(texts.map((text) => outcome(() => JSON.parse(text))));
    }),
    { numRuns: 300 },
  );
});

test("events in one frame share what does not change", () => {
  const parser = new EventParser();
  const events = Array.from({ length: 10 }, (_, count) =>
    parser.parse(JSON.stringify({ same: {}, delta: { text: `"${count}"` } })),
  );
  expect(events[9].same).toBe(events[8].same);
});
