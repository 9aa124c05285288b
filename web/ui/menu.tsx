import { Check, type LucideIcon } from "lucide-react";
import { DropdownMenu } from "radix-ui";
import type { ComponentProps, ReactElement, ReactNode } from "react";
import { cn } from "./cn.ts";

export const FLOATING = "z-50 rounded-lg border bg-raised p-1 shadow-float outline-none";
const ITEM =
  "flex min-h-8 cursor-pointer select-none items-center gap-2 rounded-md px-2 py-1 outline-none data-highlighted:bg-selected data-disabled:opacity-45";

export function Menu({
  trigger,
  ...content
}: { trigger: ReactElement } & ComponentProps<typeof DropdownMenu.Content>): ReactNode {
  return (
    <DropdownMenu.Root modal={false}>
      <DropdownMenu.Trigger asChild>{trigger}</DropdownMenu.Trigger>
      <DropdownMenu.Portal>
        <DropdownMenu.Content
          align="end"
          sideOffset={4}
          collisionPadding={8}
          className={cn(FLOATING, "max-h-(--radix-popper-available-height) min-w-44 max-w-80 overflow-y-auto")}
          {...content}
        />
      </DropdownMenu.Portal>
    </DropdownMenu.Root>
  );
}

type ItemProps = ComponentProps<typeof DropdownMenu.Item> & { icon?: LucideIcon; danger?: boolean };

export function MenuItem({ icon: Icon, danger, children, ...props }: ItemProps): ReactNode {
  return (
    <DropdownMenu.Item className={cn(ITEM, danger && "text-danger")} {...props}>
      {Icon && <Icon className={cn(!danger && "text-muted")} />}
      {children}
    </DropdownMenu.Item>
  );
}

export function MenuSeparator(): ReactNode {
  return <DropdownMenu.Separator className="-mx-1 my-1 border-t" />;
}

export interface Choice<Value> {
  value: Value;
  label: string;
  hint?: ReactNode;
}

interface ChoicesProps<Value> {
  value: Value;
  choices: readonly Choice<Value>[];
  onChange(value: Value): void;
}

/** Menu items of which one is chosen. */
export function MenuChoices<Value extends string>({ value, choices, onChange }: ChoicesProps<Value>): ReactNode {
  return (
    <DropdownMenu.RadioGroup value={value} onValueChange={(chosen) => onChange(chosen as Value)}>
      {choices.map((choice) => (
        <DropdownMenu.RadioItem key={choice.value} value={choice.value} className={ITEM}>
          <span className="flex-1">
            {choice.label}
            {choice.hint && <span className="block text-muted text-xs">{choice.hint}</span>}
          </span>
          <Check className={cn("text-accent", choice.value !== value && "invisible")} />
        </DropdownMenu.RadioItem>
      ))}
    </DropdownMenu.RadioGroup>
  );
}
