import { keepPreviousData } from "@tanstack/react-query";
import { Link } from "wouter";
import { useCommand } from "../../api/queries.ts";
import { drawerOpen, ErrorNote } from "../../ui/index.ts";
import { sessionPath, titleOf, useSessions } from "../sessions.ts";

/** Sessions whose title holds the query, then the messages that do. */
export function SearchResults({ query }: { query: string }) {
  const { data, error } = useCommand("agent:search", { query }, { placeholderData: keepPreviousData });
  const hits = data?.hits ?? [];
  const titled = (useSessions().data?.sessions ?? []).filter(
    ({ sessionId, title }) =>
      title?.toLowerCase().includes(query.toLowerCase()) && !hits.some((hit) => hit.sessionId === sessionId),
  );
  const rows = [
    ...titled.map((session) => ({ ...session, href: sessionPath(session.sessionId), snippet: "" })),
    ...hits.map((hit) => ({ ...hit, href: `${sessionPath(hit.sessionId)}?at=${hit.seq}` })),
  ];
  if (error) return <ErrorNote error={error} />;
  if (data && rows.length === 0) return <p className="p-2 text-muted">Nothing matches.</p>;
  return (
    <ul aria-label="Search results">
      {rows.map((row) => (
        <li key={row.href}>
          <Link
            href={row.href}
            onClick={() => drawerOpen.set(false)}
            className="block rounded-md px-2 py-1.5 -outline-offset-2 hover:bg-selected/60"
          >
            <span className="block truncate">{titleOf(row)}</span>
            <span className="wrap-anywhere line-clamp-2 text-muted text-xs">{row.snippet}</span>
          </Link>
        </li>
      ))}
    </ul>
  );
}
