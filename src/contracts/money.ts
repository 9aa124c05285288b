/** Dollars with `decimals` places, or with as many more as it takes to show two digits of a small amount. */
export function formatUsd(usd: number, decimals = 2): string {
  const isSmall = usd > 0 && usd < 0.01;
  const places = isSmall ? Math.min(Math.max(4, 1 - Math.floor(Math.log10(usd))), 20) : decimals;
  return `$${usd.toFixed(places)}`;
}
