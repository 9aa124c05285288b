import type { ReactNode } from "react";
import { FAULTS, type Repair } from "../../src/contracts/repairs.ts";

const ACTIONS: Record<Repair["action"], string> = {
  repaired: "Repaired.",
  told: "It was told so.",
  failed: "The request failed.",
};

/** Each mistake of the model's, what was done about it, and what the model really sent. */
export function Repairs({ repairs }: { repairs: Repair[] }): ReactNode {
  return (
    <ul className="grid grid-cols-1 gap-2">
      {[...repairs.entries()].map(([place, { kind, action, sent }]) => (
        <li key={place}>
          The model {FAULTS[kind]}. <span className="text-muted">{ACTIONS[action]}</span>
          {sent !== "" && (
            <pre className="mt-1 whitespace-pre-wrap rounded border bg-canvas p-2 font-mono text-xs">{sent}</pre>
          )}
        </li>
      ))}
    </ul>
  );
}
