const STANDARD = 200_000;
const EXTENDED = 1_000_000;

/** The first match tells a Claude model's window without and with `[1m]`. */
const WINDOWS: readonly [RegExp, number, number][] = [
  [/claude-(opus-4[-.][7-9]\b|[a-z]+-[5-9]\b)/, EXTENDED, EXTENDED],
  [/claude-(opus|sonnet)-4[-.]6\b|^(opus|sonnet|fable)$/, STANDARD, EXTENDED],
];

export function claudeWindow(id: string, extended: boolean): number {
  const [, without = STANDARD, withSuffix = STANDARD] = WINDOWS.find(([match]) => match.test(id.toLowerCase())) ?? [];
  return extended ? withSuffix : without;
}

/** Whether `[1m]` means anything for this model. */
export function takesExtendedContext(id: string): boolean {
  return claudeWindow(id, true) === EXTENDED;
}
