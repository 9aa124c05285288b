import { ArrowDown } from "lucide-react";
import { type Ref, useEffect, useImperativeHandle, useRef } from "react";
import { Button, IconButton, toastError } from "../../ui/index.ts";
import { Scroller } from "../../ui/text-boxes.tsx";
import type { SessionLog } from "../session-log.ts";
import type { Turn } from "./model.ts";
import { Progress } from "./progress.tsx";
import { MemoizedTurn } from "./turn.tsx";
import { useFollowing } from "./use-following.ts";

/** Nearer than this to the top, the page before is fetched. */
const NEAR_TOP_PX = 400;

interface TranscriptProps {
  log: SessionLog;
  turns: Turn[];
  firstSeq: number;
  /** The number of an event to show. */
  target?: number;
  goToEnd: Ref<() => void>;
}

export function Transcript({ log, turns, firstSeq, target, goToEnd }: TranscriptProps) {
  const { ref, follower, atEnd } = useFollowing(firstSeq);
  const toEnd = (): void => follower.current?.toEnd();
  useImperativeHandle(goToEnd, () => toEnd);
  const loading = useRef(false);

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

  useEffect(() => {
    if (!target) return;
    function reveal(): void {
      const marked = [...(ref.current?.querySelectorAll<HTMLElement>("[data-seq]") ?? [])];
      const found = marked.findLast(({ dataset }) => Number(dataset.seq) <= (target ?? 0));
      follower.current?.letGo();
      found?.scrollIntoView({ block: "center" });
      found?.animate({ backgroundColor: ["var(--color-accent-soft)", "transparent"] }, 2500);
    }
    log.loadEarlier(target).then(() => requestAnimationFrame(reveal), toastError);
  }, [target, log, ref, follower]);

  const latest = turns.at(-1);
  return (
    <div className="relative flex min-h-16 flex-1 flex-col">
      <Scroller
        ref={ref}
        role="region"
        aria-label="Transcript"
        className="flex-1 basis-0 overflow-x-hidden mask-b-from-[calc(100%-1.25rem)]"
        onScroll={({ currentTarget }) => currentTarget.scrollTop < NEAR_TOP_PX && loadEarlier()}
      >
        <div className="mx-auto flex max-w-3xl flex-col gap-4 px-4 py-6 md:px-6">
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
      {!atEnd && (
        <IconButton
          icon={ArrowDown}
          label="Go to the end"
          variant="secondary"
          className="absolute bottom-3 self-center rounded-full shadow-float"
          onClick={toEnd}
        />
      )}
    </div>
  );
}
