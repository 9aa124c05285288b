import { median } from "./rounds.mjs";

/**
 * @typedef {object} Row
 * @property {string} work
 * @property {string} against
 * @property {string} unit
 * @property {number | number[]} ours One figure, or one for each round. Less is better.
 * @property {number | number[]} theirs Likewise, from the same rounds.
 * @property {Target} [target] Absent for a figure that is only reported.
 *
 * @typedef {{ text: string, isMet(ratio: number): boolean }} Target The ratio is ours ÷ theirs.
 */

export const timesLess = (factor) => ({ text: `${factor}× less`, isMet: (ratio) => ratio * factor <= 1 });
export const atMost = (factor) => ({ text: `at most ${factor}×`, isMet: (ratio) => ratio <= factor });
export const lower = { text: "lower", isMet: (ratio) => ratio < 1 };

/** Taken within each round, so that a busy moment on the machine weighs on both sides. */
function ratiosOf({ ours, theirs }) {
  const [mine, others] = [[ours].flat(), [theirs].flat()];
  return mine.length === others.length
    ? mine.map((figure, round) => (figure === others[round] ? 1 : figure / others[round]))
    : [median(mine) / median(others)];
}

export function isMissed(row) {
  return row.target !== undefined && !row.target.isMet(median(ratiosOf(row)));
}

export function describeRatio(row) {
  const ratios = ratiosOf(row);
  const less = median(ratios) < 1;
  const factors = ratios.map((ratio) => (less ? 1 / ratio : ratio));
  const range = ratios.length > 1 ? ` (${round(Math.min(...factors))}–${round(Math.max(...factors))})` : "";
  return `${round(less ? 1 / median(ratios) : median(ratios))}×${less ? " less" : ""}${range}`;
}

function round(figure) {
  return figure >= 100 ? figure.toFixed(0) : figure.toFixed(figure >= 10 ? 1 : 2);
}

/** Markdown, aligned so that it also reads well in a terminal. */
export function formatTable(rows) {
  const lines = [
    ["Work", "Against", "Ours", "Theirs", "Ratio (range)", "Target", "Result"],
    ...rows.map((row) => [
      row.work,
      row.against,
      ...[row.ours, row.theirs].map((figures) => `${round(median([figures].flat()))} ${row.unit}`),
      describeRatio(row),
      row.target?.text ?? "",
      row.target ? (isMissed(row) ? "MISSED" : "met") : "",
    ]),
  ];
  const widths = lines[0].map((_, column) => Math.max(...lines.map((cells) => cells[column].length)));
  const rule = widths.map((width) => "-".repeat(width));
  return [lines[0], rule, ...lines.slice(1)]
    .map((cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |`)
    .join("\n");
}
