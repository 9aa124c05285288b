/**
 * The second half of a double click, and a key that is held down, would act again, or on whatever has taken the first
 * one's place: the next option, the next dialog, the Send button where Stop was. Selecting text is not affected.
 */
export function ignoreRepeats(): void {
  const ignore = (event: Event): void => {
    event.preventDefault();
    event.stopPropagation();
  };
  const isOnControl = ({ target }: Event): boolean => target instanceof Element && target.closest("button, a") !== null;
  addEventListener("click", (event) => event.detail > 1 && ignore(event), true);
  addEventListener("mousedown", (event) => event.detail > 1 && isOnControl(event) && ignore(event), true);
  addEventListener(
    "keydown",
    (event) => {
      const isNewLine = event.key === "Enter" && event.target instanceof HTMLTextAreaElement;
      if (event.repeat && !isNewLine && (event.key === "Enter" || event.key === "Escape")) ignore(event);
    },
    true,
  );
}
