import { expect, test } from "vitest";
import { argumentsAsMeant } from "../../src/gateway/formats/repair/arguments.ts";

const list = { type: "array", items: { type: "object", properties: { on: { type: "boolean" } } } };

test.for([
  [{ type: "integer" }, "5", 5],
  [{ type: "number" }, "0.5", 0.5],
  [{ anyOf: [{ type: "boolean" }, { type: "null" }] }, "true", true],
  [list, '[{"on": "false"}]', [{ on: false }]],
  [{ type: "boolean" }, "True", true],
  [{ type: "array", items: { type: "string" } }, "2024", ["2024"]],
  [{ type: "array" }, "['broken'", "['broken'"],
  [list, [{ on: null }], [{}]],
  [{ type: "integer" }, "12345678901234567890", "12345678901234567890"],
  [{ type: "integer" }, "true", "true"],
  [{ type: "integer" }, "five", "five"],
  [{ type: ["string", "integer"] }, "5", "5"],
  [{ type: ["string", "null"] }, null, null],
  [{ $ref: "#/$defs/id" }, "5", "5"],
  [{}, null, null],
])("under %j, %j means %j", ([schema, given, meant]) => {
  expect(argumentsAsMeant({ a: given }, { properties: { a: schema } })).toStrictEqual({ a: meant });
});

test("null stays where the argument is required, so that the error names it", () => {
  const schema = { properties: { a: { type: "string" }, b: { type: "string" } }, required: ["a"] };
  expect(argumentsAsMeant({ a: null, b: null }, schema)).toStrictEqual({ a: null });
});
