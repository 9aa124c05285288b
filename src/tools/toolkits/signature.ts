import { asSchema, type Schema } from "../../gateway/formats/repair/arguments.ts";

function typeOf(schema: Schema): string {
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return choices.map((choice) => typeOf(asSchema(choice))).join(" | ");
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  if ("const" in schema) return JSON.stringify(schema.const);
  if (schema.type === "array") return `Array<${typeOf(asSchema(schema.items))}>`;
  if (schema.properties) return `{${fieldsOf(schema)}}`;
  return [schema.type ?? "any"].flat().join(" | ");
}

function fieldsOf({ properties = {}, required = [] }: Schema): string {
  return Object.entries(properties)
    .map(([name, value]) => {
      const field = asSchema(value);
      const preset = "default" in field ? ` = ${JSON.stringify(field.default)}` : "";
      const note = field.description ? ` /* ${field.description} */` : "";
      return `${name}${required.includes(name) ? "" : "?"}: ${typeOf(field)}${preset}${note}`;
    })
    .join(", ");
}

/** A function's arguments in the manner of TypeScript, which takes far fewer tokens than their JSON Schema. */
export function signature(name: string, inputSchema: object): string {
  return `${name}(${fieldsOf(asSchema(inputSchema))})`;
}
