import { X } from "lucide-react";
import { Dialog as Radix } from "radix-ui";
import { type ReactNode, useState } from "react";
import { Button, IconButton } from "./button.tsx";
import { cn } from "./cn.ts";
import { isFocusLost } from "./keyboard.ts";

interface ModalProps {
  onClose(): void;
  className?: string;
  children: ReactNode;
}

/** A menu is gone once its item has opened a dialog, so its button stands in. */
function openerNow(): HTMLElement | null {
  const active = document.activeElement as HTMLElement | null;
  return document.getElementById(active?.closest("[role=menu]")?.getAttribute("aria-labelledby") ?? "") ?? active;
}

/** To the page, where the opener has gone with what the dialog removed. */
function giveFocusBack(opener: HTMLElement | null): void {
  for (const heir of [opener, document.querySelector("main")]) if (isFocusLost()) heir?.focus();
}

/** Keeps the focus inside while it is rendered, and then gives it back. */
export function Modal({ onClose, className, children }: ModalProps): ReactNode {
  const [opener] = useState(openerNow);
  return (
    <Radix.Root open onOpenChange={onClose}>
      <Radix.Portal>
        {/* Radix's own overlay injects a style element, which the content security policy forbids. */}
        <div className="fixed inset-0 z-40 bg-scrim" />
        <Radix.Content
          aria-describedby={undefined}
          onCloseAutoFocus={() => giveFocusBack(opener)}
          className={cn("fixed z-40 flex flex-col shadow-float outline-none", className)}
        >
          {children}
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  );
}

export const ModalTitle = Radix.Title;

/** It is open for as long as it is rendered. */
export function Dialog(props: ModalProps & { title: string; description?: ReactNode }): ReactNode {
  const { title, description, onClose, className, children } = props;
  return (
    <Modal
      onClose={onClose}
      className={cn(
        "inset-x-3 top-[10dvh] mx-auto max-h-[80dvh] tiny:top-2 tiny:max-h-[calc(100dvh-1rem)] max-w-md gap-4 overflow-y-auto rounded-xl border bg-raised p-5",
        className,
      )}
    >
      <div className="pr-8">
        <ModalTitle className="wrap-anywhere font-semibold text-base">{title}</ModalTitle>
        {description && <p className="wrap-anywhere mt-1 text-muted">{description}</p>}
      </div>
      {children}
      <IconButton
        icon={X}
        label="Close"
        size="sm"
        className="absolute top-4 right-4 pointer-coarse:top-2 pointer-coarse:right-2"
        onClick={onClose}
      />
    </Modal>
  );
}

export function DialogActions({ children }: { children: ReactNode }): ReactNode {
  return <div className="flex flex-wrap justify-end gap-2 pt-1">{children}</div>;
}

/** The end of a form in a dialog. `action` is the verb on the button that submits it. */
export function FormActions({ action, busy, onClose }: { action: string; busy?: boolean; onClose(): void }): ReactNode {
  return (
    <DialogActions>
      <Button onClick={onClose}>Cancel</Button>
      <Button type="submit" variant="primary" busy={busy}>
        {action}
      </Button>
    </DialogActions>
  );
}

interface ConfirmProps {
  title: string;
  description: ReactNode;
  /** The verb on the button. */
  action: string;
  busy?: boolean;
  onConfirm(): void;
  onClose(): void;
}

/** Asks before something that cannot be undone. */
export function Confirm({ action, busy, onConfirm, ...dialog }: ConfirmProps): ReactNode {
  return (
    <Dialog {...dialog}>
      <DialogActions>
        <Button onClick={dialog.onClose}>Cancel</Button>
        <Button variant="danger" busy={busy} onClick={onConfirm}>
          {action}
        </Button>
      </DialogActions>
    </Dialog>
  );
}
