import type { ReactNode } from "react";
import { Link } from "wouter";
import { useAction, useCommand } from "../api/queries.ts";
import { Badge, Button, Card, ErrorNote, formatTime, Section } from "../ui/index.ts";

export function NotificationsTab(): ReactNode {
  const { data, error } = useCommand("notifications:list", {});
  const markRead = useAction("notifications:markRead", { refreshes: ["notifications:list"] });
  const newestUnread = data?.notifications.find(({ read }) => !read);
  return (
    <Section
      title="Notifications"
      description="Alerts and the results of tasks. Paired chats get them too."
      actions={
        newestUnread && (
          <Button onClick={() => markRead.mutate({ upTo: newestUnread.notificationId })}>Mark all read</Button>
        )
      }
    >
      <ErrorNote error={error} />
      <Card className="divide-y empty:hidden">
        {data?.notifications.map(({ notificationId, text, at, read, sessionId }) => (
          <div key={notificationId} className="p-3">
            <p className="wrap-anywhere whitespace-pre-wrap">{text}</p>
            <p className="mt-1 flex items-center gap-3 text-muted text-xs">
              {!read && <Badge tone="accent">New</Badge>}
              {formatTime(at)}
              {sessionId && (
                <Link href={`/sessions/${sessionId}`} className="underline">
                  Open its session
                </Link>
              )}
            </p>
          </div>
        ))}
        {data?.notifications.length === 0 && <p className="p-3 text-muted">Nothing yet.</p>}
      </Card>
    </Section>
  );
}
