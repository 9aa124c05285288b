export function quantile(figures, share) {
  const sorted = figures.toSorted((a, b) => a - b);
  const position = (sorted.length - 1) * share;
  const [below, above] = [sorted[Math.floor(position)], sorted[Math.ceil(position)]];
  return below === above ? below : below + (above - below) * (position % 1);
}

export const median = (figures) => quantile(figures, 0.5);

/**
 * Measures every contestant once a round, starting each round with the next one.
 * Takes `{ name: contestant }` and returns `{ name: [result of each round] }`.
 */
export async function takeTurns(contestants, rounds, measure) {
  const names = Object.keys(contestants);
  const results = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < names.length; turn++) {
      const name = names[(round + turn) % names.length];
      results[name].push(await measure(contestants[name], name));
    }
  }
  return results;
}
