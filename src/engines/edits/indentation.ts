/** An indentation as the model wrote it, and as the file has it on the same line. */
export type IndentPair = [written: string, actual: string];

/** One way to read the model's indentation: its unit for a level, and by how many levels it was off. */
interface Reading {
  unit: string;
  shift: number;
}

const SPACE_UNITS = [2, 3, 4, 8].map((width) => " ".repeat(width));

export function indentOf(line: string): string {
  return line.slice(0, line.length - line.trimStart().length);
}

export function isBlank(line: string): boolean {
  return line.trim() === "";
}

/** The step by which a file's lines most often go in. */
export function indentUnit(lines: string[]): string {
  const counts = new Map<string, number>();
  let above = "";
  for (const indent of lines.filter((line) => !isBlank(line)).map(indentOf)) {
    const step = indent.startsWith(above) ? indent.slice(above.length) : "";
    if (step === "\t" || SPACE_UNITS.includes(step)) counts.set(step, (counts.get(step) ?? 0) + 1);
    above = indent;
  }
  return [...counts].sort(([, a], [, b]) => b - a)[0]?.[0] ?? "\t";
}

/** How many units an indentation starts with, and what is left of it. */
function levelsOf(indent: string, unit: string): [levels: number, rest: string] {
  let levels = 0;
  while (indent.startsWith(unit, levels * unit.length)) levels++;
  return [levels, indent.slice(levels * unit.length)];
}

/**
 * `lines` in the file's indentation, once for each reading that explains all of `pairs`. More than one result means
 * that the model may have meant different nestings. `above` is the file's indentation where the lines begin.
 */
export function reindent(lines: string[], pairs: IndentPair[], fileUnit: string, above: string): string[][] {
  const mistaken = pairs.find(([written, actual]) => written !== actual);
  if (!mistaken) return [lines];
  const known = new Map(pairs);
  const convert = (written: string, { unit, shift }: Reading): string | undefined => {
    const [levels, rest] = levelsOf(written, unit);
    return levels + shift < 0 || rest.includes("\t") ? undefined : fileUnit.repeat(levels + shift) + rest;
  };
  const readings = ["\t", ...SPACE_UNITS]
    .map((unit) => ({ unit, shift: levelsOf(mistaken[1], fileUnit)[0] - levelsOf(mistaken[0], unit)[0] }))
    .filter((reading) => pairs.every(([written, actual]) => convert(written, reading) === actual));
  // Spaces for tabs explain a mismatch by themselves. Within one style, the width and the depth are equally in doubt.
  const restyled = readings.filter(({ unit, shift }) => shift === 0 && unit[0] !== fileUnit[0]);
  const shallowest = pairs.reduce((least, [{ length }]) => Math.min(least, length), Number.POSITIVE_INFINITY);
  const leavesBlock = lines.some((line) => !isBlank(line) && indentOf(line).length < shallowest);

  function apply(reading: Reading): string[] | undefined {
    const converted: string[] = [];
    let [levelAbove] = levelsOf(above, fileUnit);
    for (const line of lines) {
      if (isBlank(line)) {
        converted.push(line);
        continue;
      }
      const written = indentOf(line);
      const indent = convert(written, reading);
      if (indent === undefined) return undefined;
      const [level] = levelsOf(indent, fileUnit);
      const [, rest] = levelsOf(written, reading.unit);
      const isWholeLevels = rest === "" || (rest === " " && line[written.length] === "*");
      if (!known.has(written) && (!isWholeLevels || level > levelAbove + 1)) return undefined;
      converted.push(indent + line.trimStart());
      levelAbove = level;
    }
    return converted;
  }
  return (restyled.length > 0 ? restyled : readings).flatMap((reading) => {
    const result = apply(reading);
    if (!result) return [];
    // A model that was wrong about the depth may mean a shallower line to move with the block, or to stay as written.
    return leavesBlock && reading.shift !== 0 ? [result, lines] : [result];
  });
}
