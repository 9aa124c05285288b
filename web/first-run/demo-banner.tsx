import type { ReactNode } from "react";
import { Link } from "wouter";
import { DEMO_MODEL } from "../../src/contracts/model-reference.ts";

/** Shown above a session. Nothing unless its model is the demo's. */
export function DemoBanner({ model }: { model: string }): ReactNode {
  if (model !== DEMO_MODEL) return null;
  return (
    <p className="border-b bg-accent-soft px-4 py-2 text-center">
      <strong className="font-medium">This model is scripted.</strong> The agent, its tools and its edits are real.{" "}
      <Link href="/welcome" className="whitespace-nowrap font-medium text-accent underline underline-offset-2">
        Connect a real model
      </Link>
    </p>
  );
}
