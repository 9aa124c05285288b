import type { ChangeEvent, KeyboardEvent } from "react";

export function hasKeyboard(): boolean {
  return !matchMedia("(pointer: coarse)").matches;
}

/** Safari ends a composition before it reports the key that ended it, and marks that key only by its code. */
export function isComposing({ nativeEvent }: KeyboardEvent): boolean {
  return nativeEvent.isComposing || nativeEvent.keyCode === 229;
}

export function wasPasted({ nativeEvent }: ChangeEvent): boolean {
  return (nativeEvent as InputEvent).inputType === "insertFromPaste";
}

/** True once what had the focus has gone, or has been disabled. */
export function isFocusLost(): boolean {
  const active = document.activeElement;
  return !active || active === document.body || active.matches(":disabled");
}
