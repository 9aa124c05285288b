import { remembered } from "../api/remembered.ts";

export const theme = remembered<"system" | "light" | "dark">("theme", "system");

export function applyTheme(): void {
  const apply = (): void => document.documentElement.setAttribute("data-theme", theme.get());
  theme.subscribe(apply);
  apply();
}
