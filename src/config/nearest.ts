/** The names that `typed` may be a slip for, the likeliest first. */
export function nearestNames(typed: string, names: readonly string[]): string[] {
  const wanted = simplify(typed);
  return names
    .map((name) => ({ name, distance: editDistance(wanted, simplify(name)) }))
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

/** Insertions, deletions, changes and swaps of neighbours. */
function editDistance(a: string, b: string): number {
  const rows = [Array.from({ length: b.length + 1 }, (_, index) => index)];
  const at = (i: number, j: number): number => rows[i]?.[j] ?? Number.POSITIVE_INFINITY;
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    rows.push(row);
    for (let j = 1; j <= b.length; j++) {
      const change = at(i - 1, j - 1) + (a[i - 1] === b[j - 1] ? 0 : 1);
      const swap = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? at(i - 2, j - 2) + 1 : change;
      row.push(Math.min(at(i - 1, j) + 1, at(i, j - 1) + 1, change, swap));
    }
  }
  return at(a.length, b.length);
}
