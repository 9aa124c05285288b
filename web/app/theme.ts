import { preference } from "../api/observable.ts";

export const theme = preference<"system" | "light" | "dark">("theme", "system");

export function applyTheme(): void {
  const apply = (): void => document.documentElement.setAttribute("data-theme", theme.get());
  theme.subscribe(apply);
  apply();
}
