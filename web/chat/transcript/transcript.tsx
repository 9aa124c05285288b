import { ArrowDown } from "lucide-react";
import { useEffect, useLayoutEffect, useRef } from "react";
import { useStickToBottom } from "use-stick-to-bottom";
import { Button, IconButton, toastError } from "../../ui/index.ts";
import { Scroller } from "../../ui/text-boxes.tsx";
import type { SessionLog } from "../session-log.ts";
import type { Turn } from "./model.ts";
import { Progress } from "./progress.tsx";
import { MemoizedTurn } from "./turn.tsx";

/** Nearer than this to the top, the page before is fetched. */
const NEAR_TOP_PX = 400;

interface TranscriptProps {
  log: SessionLog;
  turns: Turn[];
  firstSeq: number;
  /** The number of an event to show. */
  target?: number;
}

export function Transcript({ log, turns, firstSeq, target }: TranscriptProps) {
  const { scrollRef, contentRef, isAtBottom, scrollToBottom, stopScroll } = useStickToBottom({
    initial: "instant",
    resize: "instant",
  });
  const loading = useRef(false);
  const fromBottom = useRef(0);

  function loadEarlier(): void {
    if (loading.current || firstSeq === 1) return;
    loading.current = true;
    log
      .loadEarlier()
      .catch(toastError)
      .finally(() => {
        loading.current = false;
      });
  }

  // What is being read stays in its place as earlier turns arrive above it.
  useLayoutEffect(() => {
    const scroller = scrollRef.current;
    if (scroller && firstSeq) scroller.scrollTop = scroller.scrollHeight - fromBottom.current;
  }, [firstSeq, scrollRef]);

  useEffect(() => {
    if (!target) return;
    function reveal(): void {
      const marked = [...(contentRef.current?.querySelectorAll<HTMLElement>("[data-seq]") ?? [])];
      const found = marked.findLast(({ dataset }) => Number(dataset.seq) <= (target ?? 0));
      stopScroll();
      found?.scrollIntoView({ block: "center" });
      found?.animate({ backgroundColor: ["var(--color-accent-soft)", "transparent"] }, 2500);
    }
    log.loadEarlier(target).then(() => requestAnimationFrame(reveal), toastError);
  }, [target, log, contentRef, stopScroll]);

  const latest = turns.at(-1);
  return (
    <div className="relative flex min-h-16 flex-1 flex-col">
      <Scroller
        ref={scrollRef}
        role="region"
        aria-label="Transcript"
        className="flex-1 basis-0 overflow-x-hidden"
        onScroll={({ currentTarget: { scrollTop, scrollHeight } }) => {
          fromBottom.current = scrollHeight - scrollTop;
          if (scrollTop < NEAR_TOP_PX) loadEarlier();
        }}
      >
        <div ref={contentRef} className="mx-auto flex max-w-3xl flex-col gap-4 px-4 py-6 md:px-6">
          {firstSeq > 1 && (
            <Button variant="ghost" size="sm" className="self-center" onClick={loadEarlier}>
              Show earlier messages
            </Button>
          )}
          {turns.map((turn) => (
            <MemoizedTurn key={turn.turnId} turn={turn} latest={turn === latest}>
              {turn === latest && !turn.result && <Progress log={log} turn={turn} />}
            </MemoizedTurn>
          ))}
        </div>
      </Scroller>
      <p role="status" className="sr-only">
        {latest?.result?.text.slice(0, 500)}
      </p>
      {!isAtBottom && (
        <IconButton
          icon={ArrowDown}
          label="Go to the end"
          variant="secondary"
          className="absolute bottom-3 self-center rounded-full shadow-float"
          onClick={() => scrollToBottom("instant")}
        />
      )}
    </div>
  );
}
