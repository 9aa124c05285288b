import { type RefObject, useLayoutEffect, useRef, useState } from "react";

const NEAR_END_PX = 24;

/** Keeps a scroller at its end until the user scrolls up, and keeps their place when content arrives above. */
class Follower {
  readonly #scroller: HTMLElement;
  readonly #onChange: (atEnd: boolean) => void;
  /** False while the content stops short of the real end, where following would fetch page after page. */
  live = true;
  #following = true;
  #seen = { top: 0, height: 0, view: 0 };

  constructor(scroller: HTMLElement, onChange: (atEnd: boolean) => void) {
    this.#scroller = scroller;
    this.#onChange = onChange;
  }

  get #atEnd(): boolean {
    const { scrollHeight, scrollTop, clientHeight } = this.#scroller;
    return this.live && scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
  }

  readonly letGo = (): void => {
    this.#following = false;
  };

  readonly toEnd = (): void => {
    this.#following = true;
    this.resized();
  };

  readonly resized = (): void => {
    if (this.#following) this.#scroller.scrollTop = this.#scroller.scrollHeight;
    this.#following = this.#atEnd;
    this.#note();
  };

  readonly scrolled = (): void => {
    const { scrollTop, scrollHeight, clientHeight } = this.#scroller;
    // A change of size moves the scroller too, and is no wish of the user's.
    if (scrollHeight !== this.#seen.height || clientHeight !== this.#seen.view) return;
    if (scrollTop !== this.#seen.top) this.#following = scrollTop > this.#seen.top && this.#atEnd;
    this.#note();
  };

  reveal(element: Element | undefined): void {
    this.letGo();
    element?.scrollIntoView({ block: "center" });
    this.resized();
  }

  /** The top of what was in view stays so, near the bottom. */
  pageUp(): void {
    this.letGo();
    this.#scroller.scrollTop -= this.#scroller.clientHeight * 0.75;
    this.resized();
  }

  grewAtTop(): void {
    this.#scroller.scrollTop = this.#seen.top + this.#scroller.scrollHeight - this.#seen.height;
    this.resized();
  }

  #note(): void {
    const { scrollTop: top, scrollHeight: height, clientHeight: view } = this.#scroller;
    this.#seen = { top, height, view };
    this.#onChange(this.#atEnd);
  }
}

/** For a scroller with one child. `start` changes when content has been added above. */
export function useFollowing(
  start: number,
  live: boolean,
): { ref: RefObject<HTMLDivElement | null>; follower: RefObject<Follower | undefined>; atEnd: boolean } {
  const ref = useRef<HTMLDivElement>(null);
  const follower = useRef<Follower>(undefined);
  const [atEnd, setAtEnd] = useState(true);

  useLayoutEffect(() => {
    const scroller = ref.current;
    if (!scroller?.firstElementChild) return;
    const own = new Follower(scroller, setAtEnd);
    follower.current = own;
    const observer = new ResizeObserver(own.resized);
    observer.observe(scroller);
    observer.observe(scroller.firstElementChild);
    const stop = new AbortController();
    const options = { signal: stop.signal, passive: true };
    scroller.addEventListener("scroll", own.scrolled, options);
    scroller.addEventListener("wheel", ({ deltaY }) => deltaY < 0 && scroller.scrollTop > 0 && own.letGo(), options);
    // What the user unfolds must not be pushed out of sight by its own height.
    scroller.addEventListener(
      "click",
      ({ target }) => (target as Element).closest("[aria-expanded]") && own.letGo(),
      options,
    );
    return () => {
      observer.disconnect();
      stop.abort();
    };
  }, []);

  useLayoutEffect(() => {
    if (follower.current) follower.current.live = live;
  }, [live]);

  useLayoutEffect(() => {
    if (start) follower.current?.grewAtTop();
  }, [start]);

  return { ref, follower, atEnd };
}
