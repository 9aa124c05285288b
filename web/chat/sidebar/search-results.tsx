import { keepPreviousData } from "@tanstack/react-query";
import { Link } from "wouter";
import { useCommand } from "../../api/queries.ts";
import { drawerOpen, ErrorNote } from "../../ui/index.ts";
import { sessionPath, titleOf, useSessions } from "../sessions.ts";

/** So little of what comes before the match is kept that two narrow lines show it. */
const LEAD_CHARACTERS = 24;

function Snippet({ text, query }: { text: string; query: string }) {
  const word = /[\p{L}\p{N}]+/u.exec(query)?.[0];
  const found = word && new RegExp(word, "iu").exec(text);
  if (!found) return text;
  const lead = [...text.slice(0, found.index)];
  return (
    <>
      {lead.length > LEAD_CHARACTERS && "…"}
      {lead.slice(-LEAD_CHARACTERS).join("")}
      <mark className="rounded-xs bg-warning-soft font-medium text-ink">{found[0]}</mark>
      {text.slice(found.index + found[0].length)}
    </>
  );
}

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
            <span dir="auto" className="block truncate text-left">
              {titleOf(row)}
            </span>
            <span dir="auto" className="wrap-anywhere line-clamp-2 text-muted text-xs">
              <Snippet text={row.snippet} query={query} />
            </span>
          </Link>
        </li>
      ))}
    </ul>
  );
}
