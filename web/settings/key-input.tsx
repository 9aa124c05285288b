import type { ComponentProps, ReactNode } from "react";
import { Input } from "../ui/index.ts";

export function KeyInput(props: ComponentProps<"input">): ReactNode {
  return <Input type="password" autoComplete="off" spellCheck={false} placeholder="Paste a key" {...props} />;
}
