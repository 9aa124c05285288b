import { keepPreviousData } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { useCommand } from "../../api/queries.ts";
import { cn, drawerOpen, ErrorNote } from "../../ui/index.ts";
import { sessionPath, titleOf, useSessions } from "../sessions.ts";

/** So little of what comes before the match is kept that two narrow lines show it. */
const LEAD_CHARACTERS = 24;

function Snippet({ text, query }: { text: string; query: string }): ReactNode {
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

/** Of each session, so that one with many hits does not push the others out of sight. */
const FIRST_HITS = 3;
const LINK = "block rounded-md px-2 py-1 -outline-offset-2 hover:bg-selected/60";

/** Sessions whose title holds the query, then those with messages that do. */
export function SearchResults({ query }: { query: string }): ReactNode {
  const { data, error, isFetching } = useCommand("agent:search", { query }, { placeholderData: keepPreviousData });
  const hits = data?.hits ?? [];
  const titled = (useSessions().data?.sessions ?? []).filter(({ title }) =>
    title?.toLowerCase().includes(query.toLowerCase()),
  );
  const titles = new Map([...titled, ...hits].map((found) => [found.sessionId, titleOf(found)]));
  const [unfolded, setUnfolded] = useState<string>();
  if (error) return <ErrorNote error={error} />;
  if (data && titles.size === 0) return <p className="p-2 text-muted">Nothing matches.</p>;
  return (
    <ul aria-label="Search results" aria-busy={isFetching} className="space-y-1.5">
      {[...titles].map(([sessionId, title]) => {
        const own = hits.filter((hit) => hit.sessionId === sessionId);
        const shown = titles.size === 1 || unfolded === sessionId ? own : own.slice(0, FIRST_HITS);
        return (
          <li key={sessionId}>
            {[...(shown.length > 0 ? shown : [undefined]).entries()].map(([place, hit]) => (
              <Link
                key={place}
                href={sessionPath(sessionId) + (hit ? `?at=${hit.seq}` : "")}
                onClick={() => drawerOpen.set(false)}
                className={LINK}
              >
                {place === 0 && (
                  <span dir="auto" className="block truncate py-0.5 text-left font-medium">
                    {title}
                  </span>
                )}
                <span dir="auto" className="wrap-anywhere line-clamp-2 text-muted text-xs">
                  {hit && <Snippet text={hit.snippet} query={query} />}
                </span>
              </Link>
            ))}
            {titles.size > 1 && own.length > FIRST_HITS && (
              <button
                type="button"
                onClick={() => setUnfolded(unfolded === sessionId ? undefined : sessionId)}
                className={cn(LINK, "w-full text-left text-muted text-xs")}
              >
                {unfolded === sessionId ? "Show fewer" : `Show ${own.length - FIRST_HITS} more`}
              </button>
            )}
          </li>
        );
      })}
    </ul>
  );
}
