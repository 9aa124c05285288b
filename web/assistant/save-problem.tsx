import type { ReactNode } from "react";
import type { Document } from "../../src/contracts/assistant.ts";
import { hasErrorCode } from "../../src/contracts/errors.ts";
import { Button, ErrorNote } from "../ui/index.ts";
import { Verbatim } from "../ui/text-boxes.tsx";

interface SaveProblemProps {
  error: unknown;
  /** As it is stored now. */
  saved: Document | undefined;
  /** The one that the draft was made from. Empty for a new text. */
  version: string;
  onReplace(version: string): void;
}

/** Why a text was not saved. After a conflict it shows the other text, so that neither is lost unseen. */
export function SaveProblem({ error, saved, version, onReplace }: SaveProblemProps): ReactNode {
  if (!hasErrorCode(error, "conflict")) return <ErrorNote error={error} />;
  const message = version ? "It has changed since it was read" : "Another text has been saved under this name";
  const remedy = "Yours is kept above. Take what you need from the saved one, and then replace it.";
  return (
    <ErrorNote error={{ code: "conflict", message, remedy }}>
      <Verbatim className="w-full rounded-lg border bg-raised">
        {saved?.text || "It is empty, or was deleted."}
      </Verbatim>
      <Button onClick={() => onReplace(saved?.version ?? "")}>Replace it with mine</Button>
    </ErrorNote>
  );
}
