import widthOf from "fast-string-width";
import { plainText } from "./plain-text.ts";

/** A title, or a title with the side that its cells keep to. */
export type Column = string | { title: string; align: "left" | "right" };

/** Aligned columns under their titles, with no final line break. Cells may be untrusted text. */
export function formatTable(columns: readonly Column[], rows: readonly (readonly (string | number)[])[]): string {
  const titles = columns.map((column) => (typeof column === "string" ? column : column.title));
  const lines = [titles, ...rows].map((row) => titles.map((_, index) => oneLine(row[index] ?? "")));
  const widths = titles.map((_, index) => lines.reduce((most, line) => Math.max(most, widthOf(line[index] ?? "")), 0));
  const pad = (cell: string, index: number): string => {
    const column = columns[index];
    const space = " ".repeat((widths[index] ?? 0) - widthOf(cell));
    return typeof column === "object" && column.align === "right" ? space + cell : cell + space;
  };
  return lines.map((line) => line.map(pad).join("  ").trimEnd()).join("\n");
}

/** Without invisible marks, which terminals count differently. The joiners are part of emoji and of scripts. */
function oneLine(cell: string | number): string {
  return plainText(String(cell))
    .replace(/[\t\n]+/g, " ")
    .replace(/(?![\u200c\u200d])\p{Cf}/gu, "");
}
