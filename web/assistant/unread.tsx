import { type ReactNode, useEffect, useRef } from "react";
import { glimpse } from "../../src/contracts/exact-text.ts";
import { useHostEvents } from "../api/host-stream.ts";
import { refresh, useCommand } from "../api/queries.ts";
import { Badge, toast } from "../ui/index.ts";

/** A task's result is passed on a moment after its turn has ended, by whichever server gets there first. */
const AFTER_RESULT_MS = 1500;
const TOAST_CHARACTERS = 140;

export function UnreadBadge(): ReactNode {
  const unread = useCommand("notifications:list", {}).data?.notifications.filter(({ read }) => !read).length;
  if (!unread) return null;
  return (
    <Badge tone="accent">
      {unread} <span className="sr-only">unread</span>
    </Badge>
  );
}

/** The badge in the sidebar, which is on every page, also fetches new notifications and announces them. */
export function WatchingBadge(): ReactNode {
  const { data } = useCommand("notifications:list", {}, { refetchInterval: 15_000 });
  const announced = useRef<number>(undefined);
  useHostEvents((event) => {
    if (event.type === "notice" && event.code === "notification") void refresh("notifications:list");
    if (event.type === "result") setTimeout(() => refresh("notifications:list"), AFTER_RESULT_MS);
  });
  useEffect(() => {
    if (!data) return;
    const [newest] = data.notifications;
    if (newest && !newest.read && newest.notificationId > (announced.current ?? Number.POSITIVE_INFINITY)) {
      toast(glimpse(newest.text.replaceAll(/\n+/g, " · "), TOAST_CHARACTERS), { isNews: true });
    }
    announced.current = newest?.notificationId ?? 0;
  }, [data]);
  return <UnreadBadge />;
}
