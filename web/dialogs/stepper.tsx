import { Check, Circle, MessageCircleQuestion } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useRef } from "react";
import type { Question, QuestionDialog } from "../../src/client/index.ts";
import { useAction } from "../api/queries.ts";
import { useRemembered } from "../api/remembered.ts";
import { Button, cn, isComposing } from "../ui/index.ts";
import { type CardProps, Frame } from "./frame.tsx";

export interface DraftAnswer {
  labels: string[];
  other: string;
}

const NO_ANSWER: DraftAnswer = { labels: [], other: "" };
const ROW = "flex w-full items-center gap-2.5 rounded-lg border px-2.5 py-1.5 text-start -outline-offset-1";
const CHOSEN = "border-accent bg-accent-soft";

const answerOf = ({ labels, other }: DraftAnswer = NO_ANSWER): string[] => [...labels, other.trim()].filter(Boolean);

function Key({ number, chosen }: { number: number; chosen: boolean }): ReactNode {
  return (
    <kbd
      aria-hidden
      className={cn(
        "grid size-5 shrink-0 place-items-center rounded font-sans text-xs",
        chosen ? "bg-accent text-on-accent" : "bg-subtle text-muted",
      )}
    >
      {chosen ? <Check className="size-3.5" /> : number}
    </kbd>
  );
}

interface OpenProps {
  question: Question;
  reply: DraftAnswer;
  onPick(label: string): void;
  onOther(text: string): void;
}

function OpenQuestion({ question: { question, options, multiSelect }, reply, onPick, onOther }: OpenProps): ReactNode {
  return (
    <fieldset dir="auto" className="min-w-0 space-y-1.5">
      <legend className="wrap-anywhere pt-1 font-medium text-base">
        {question} {multiSelect && <span className="font-normal text-muted text-xs">Choose any</span>}
      </legend>
      {options.map(({ label, description }, at) => {
        const chosen = reply.labels.includes(label);
        return (
          <button
            key={label}
            type="button"
            aria-pressed={chosen}
            aria-keyshortcuts={`${at + 1}`}
            className={cn(ROW, chosen ? CHOSEN : "hover:bg-well")}
            onClick={() => onPick(label)}
          >
            <Key number={at + 1} chosen={chosen} />
            <span className="wrap-anywhere min-w-0">
              {label} <span className="ms-1 text-muted">{description}</span>
            </span>
          </button>
        );
      })}
      <label className={cn(ROW, "pointer-coarse:py-0 focus-within:border-accent", reply.other.trim() && CHOSEN)}>
        <Key number={options.length + 1} chosen={reply.other.trim() !== ""} />
        <input
          aria-label="Other"
          placeholder="Other"
          dir="auto"
          className="min-w-0 flex-1 outline-none"
          value={reply.other}
          onChange={(event) => onOther(event.target.value)}
        />
      </label>
    </fieldset>
  );
}

export function Stepper(props: CardProps<QuestionDialog>): ReactNode {
  const { sessionId, requestId, questions } = props.dialog;
  const [replies, setReplies] = useRemembered(
    `${sessionId}.${requestId}.replies`,
    questions.map(() => NO_ANSWER),
  );
  /** -1 once every question is answered and folded. */
  const [step, setStep] = useRemembered(`${sessionId}.${requestId}.step`, 0);
  const card = useRef<HTMLElement>(null);
  const respond = useAction("agent:respondAskUserQuestion", { refreshes: ["agent:listDialogs"] });
  const current = questions[step];
  const reply = replies[step] ?? NO_ANSWER;
  const complete = replies.every((each) => answerOf(each).length > 0);

  function open(next: number): void {
    setStep(next);
    card.current?.focus();
  }

  function advance(given = replies): void {
    open(given.findIndex((each) => answerOf(each).length === 0));
  }

  function pick(label: string): void {
    if (current?.multiSelect) {
      const labels = reply.labels.includes(label)
        ? reply.labels.filter((each) => each !== label)
        : [...reply.labels, label];
      setReplies(replies.with(step, { ...reply, labels }));
      return;
    }
    const given = replies.with(step, { labels: [label], other: "" });
    setReplies(given);
    advance(given);
  }

  function submit(): void {
    respond.mutate({
      requestId,
      answers: Object.fromEntries(questions.map(({ question }, at) => [question, answerOf(replies[at])])),
    });
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (isComposing(event) || event.ctrlKey || event.metaKey || event.altKey) return;
    const typing = event.target instanceof HTMLInputElement;
    const number = typing || event.repeat ? 0 : Number(event.key);
    const option = current?.options[number - 1];
    if (option) pick(option.label);
    else if (current && number === current.options.length + 1) card.current?.querySelector("input")?.focus();
    else if (event.key !== "Enter" || !(typing || event.target === card.current)) return;
    else if (current) advance();
    else if (complete && !respond.isPending) submit();
    event.preventDefault();
  }

  return (
    <Frame
      {...props}
      ref={card}
      onKeyDown={onKeyDown}
      icon={MessageCircleQuestion}
      title={questions.length === 1 ? "A question for you" : `${questions.length} questions for you`}
      footer={
        <div className="flex justify-end gap-2">
          <Button
            variant="ghost"
            disabled={respond.isPending}
            onClick={() => respond.mutate({ requestId, cancelled: true })}
          >
            Skip
          </Button>
          {!complete && answerOf(reply).length > 0 && <Button onClick={() => advance()}>Next</Button>}
          <Button variant="primary" disabled={!complete} busy={respond.isPending} onClick={submit}>
            Submit
          </Button>
        </div>
      }
    >
      {questions.map((question, at) => {
        const answer = answerOf(replies[at]).join(", ");
        return at === step ? (
          <OpenQuestion
            key={question.question}
            question={question}
            reply={reply}
            onPick={pick}
            onOther={(other) =>
              setReplies(replies.with(step, { labels: question.multiSelect ? reply.labels : [], other }))
            }
          />
        ) : (
          <button
            key={question.question}
            type="button"
            title={question.question}
            className={cn(ROW, "border-transparent bg-well hover:bg-subtle")}
            onClick={() => open(at)}
          >
            {answer ? <Check className="mx-0.5 text-success" /> : <Circle className="mx-0.5 text-muted" />}
            <span className="shrink-0 text-muted">{question.header}</span>{" "}
            <span dir="auto" className="truncate">
              {answer}
            </span>
          </button>
        );
      })}
    </Frame>
  );
}
