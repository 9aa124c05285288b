import editDistance from "damerau-levenshtein";

/** The names that `typed` may be a slip for, the likeliest first. */
export function nearestNames(typed: string, names: readonly string[]): string[] {
  const wanted = simplify(typed);
  return names
    .map((name) => ({ name, distance: editDistance(wanted, simplify(name)).steps }))
    .filter(({ name, distance }) => {
      const known = simplify(name);
      const overlaps = Math.min(wanted.length, known.length) >= 3 && (known.includes(wanted) || wanted.includes(known));
      return overlaps || distance <= Math.max(1, Math.floor(known.length / 3));
    })
    .sort((a, b) => a.distance - b.distance)
    .slice(0, 3)
    .map(({ name }) => name);
}

function simplify(name: string): string {
  return name
    .slice(0, 64)
    .toLowerCase()
    .replace(/[\s_.-]/g, "");
}
