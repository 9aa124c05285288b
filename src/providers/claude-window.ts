const STANDARD = 200_000;
const EXTENDED = 1_000_000;

/** These have the long window only when `[1m]` asks for it. */
const ON_REQUEST = /claude-(opus|sonnet)-4[-.]6\b|^(opus|sonnet|fable)$/i;

/** `listed` is the model's window in the catalogue. */
export function claudeWindow(id: string, listed: number | undefined, extended: boolean): number {
  if (ON_REQUEST.test(id)) return extended ? EXTENDED : STANDARD;
  return listed ?? STANDARD;
}

/** Whether `[1m]` means anything for this model. */
export function takesExtendedContext(id: string, listed: number | undefined): boolean {
  return claudeWindow(id, listed, true) >= EXTENDED;
}
