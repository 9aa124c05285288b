import type { ReactNode } from "react";
import type { CardProps } from "./frame.tsx";
import { PermissionCard, PlanCard } from "./permission-card.tsx";
import { Stepper } from "./stepper.tsx";

export function DialogCard({ dialog, ...props }: CardProps): ReactNode {
  if (dialog.kind === "question") return <Stepper dialog={dialog} {...props} />;
  return dialog.kind === "plan" ? (
    <PlanCard dialog={dialog} {...props} />
  ) : (
    <PermissionCard dialog={dialog} {...props} />
  );
}
