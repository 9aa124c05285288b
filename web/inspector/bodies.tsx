import { type ReactNode, useMemo, useState } from "react";
import { useCommand } from "../api/queries.ts";
import { ErrorNote, Loading, Tabs, Textarea } from "../ui/index.ts";

const SIDES = [
  { value: "request", label: "Request" },
  { value: "reply", label: "Reply" },
] as const;

/** A stream, or a body that was cut short, stays as it came. */
function indented(body: string): string {
  try {
    return JSON.stringify(JSON.parse(body), null, 2);
  } catch {
    return body;
  }
}

export function Bodies({ bodiesId }: { bodiesId: string }): ReactNode {
  const [side, setSide] = useState<"request" | "reply">("request");
  const { data, error } = useCommand("inspector:getBodies", { bodiesId });
  const text = useMemo(() => indented(data?.bodies?.[side] ?? ""), [data, side]);
  if (!data) return error ? <ErrorNote error={error} /> : <Loading />;
  if (!data.bodies) return <p className="text-muted">Its bodies have made room for newer ones.</p>;
  return (
    <Tabs label="Bodies" value={side} tabs={SIDES} onChange={(next) => setSide(next)}>
      <Textarea
        readOnly
        aria-label={`Body of the ${side}`}
        rows={16}
        spellCheck={false}
        className="-mt-2 font-mono text-xs"
        value={text}
      />
    </Tabs>
  );
}
