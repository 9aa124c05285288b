import { Inbox, LogOut, type LucideIcon, SquarePen, SunMoon } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { signOut } from "../api/client.ts";
import { useObservable } from "../api/observable.ts";
import { SessionList } from "../chat/sidebar/session-list.tsx";
import { useDialogs } from "../dialogs/pending.ts";
import { Badge, drawerOpen, IconButton, Menu, MenuChoices, MenuItem, MenuSeparator } from "../ui/index.ts";
import { ROUTES } from "./routes.ts";
import { theme } from "./theme.ts";

const THEMES = [
  { value: "system", label: "System" },
  { value: "light", label: "Light" },
  { value: "dark", label: "Dark" },
] as const;

function NavLink(props: { href: string; label: string; icon: LucideIcon; children?: ReactNode }): ReactNode {
  const { href, label, icon: Icon, children } = props;
  const [location] = useLocation();
  return (
    <Link
      href={href}
      aria-current={location === href || location.startsWith(`${href}/`) ? "page" : undefined}
      onClick={() => drawerOpen.set(false)}
      className="flex h-8 items-center gap-2 rounded-md px-2 -outline-offset-2 hover:bg-selected/60 aria-[current]:bg-selected"
    >
      <Icon className="text-muted" />
      <span className="flex-1">{label}</span>
      {children}
    </Link>
  );
}

function NavLinks({ place }: { place: "top" | "bottom" }): ReactNode {
  return ROUTES.map(
    ({ nav }) =>
      nav?.place === place && (
        <NavLink key={nav.href} {...nav}>
          {nav.badge && <nav.badge />}
        </NavLink>
      ),
  );
}

export function Sidebar(): ReactNode {
  const waiting = useDialogs().length;
  return (
    <nav aria-label="Main" className="flex h-full w-full flex-col tiny:overflow-y-auto bg-panel">
      <div className="flex h-12 shrink-0 items-center gap-2 pr-2 pl-3.5">
        <img src="/icon.svg" alt="" className="size-5" />
        <span className="flex-1 font-semibold">Roundhouse</span>
        <Menu trigger={<IconButton icon={SunMoon} label="Theme and sign out" size="sm" />}>
          <MenuChoices value={useObservable(theme)} choices={THEMES} onChange={theme.set} />
          <MenuSeparator />
          <MenuItem icon={LogOut} onSelect={signOut}>
            Sign out
          </MenuItem>
        </Menu>
      </div>
      <div className="grid gap-px px-2">
        <NavLink href="/" label="New session" icon={SquarePen} />
        <NavLink href="/inbox" label="Inbox" icon={Inbox}>
          {waiting > 0 && <Badge tone="warning">{waiting}</Badge>}
        </NavLink>
        <NavLinks place="top" />
      </div>
      <SessionList />
      <div className="grid gap-px border-t p-2 empty:hidden">
        <NavLinks place="bottom" />
      </div>
    </nav>
  );
}
