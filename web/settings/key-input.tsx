import type { ComponentProps } from "react";
import { Input } from "../ui/index.ts";

export function KeyInput(props: ComponentProps<"input">) {
  return <Input type="password" autoComplete="off" spellCheck={false} placeholder="Paste a key" {...props} />;
}
