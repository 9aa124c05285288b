import { useMutation } from "@tanstack/react-query";
import { Download, File, FileImage, FileMusic, FileVideoCamera } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import type { EventOf } from "../../src/contracts/events.ts";
import { Button, Card, ErrorNote, IconButton, Loading } from "../ui/index.ts";
import { download, playableUrl, playerFor } from "./file-contents.ts";

type Presented = EventOf<"file_presented">;

/** A larger file is fetched only when it is asked for. */
const AT_ONCE_BYTES = 20 * 2 ** 20;
const ICONS = { image: FileImage, audio: FileMusic, video: FileVideoCamera, other: File };

function formatSize(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 2 ** 20 ? `${Math.round(bytes / 1024)} KB` : `${(bytes / 2 ** 20).toFixed(1)} MB`;
}

/** A file that the agent showed in the chat. */
export function PresentedFile({ event }: { event: Presented }): ReactNode {
  const { name, path, size, caption, mediaType } = event;
  const player = playerFor(mediaType);
  const [wanted, setWanted] = useState(size <= AT_ONCE_BYTES);
  const save = useMutation({ mutationFn: () => download(event, name) });
  const Icon = ICONS[player ?? "other"];
  return (
    <Card role="figure" aria-label={name} className="w-full max-w-lg divide-y overflow-hidden">
      {player && wanted && <Player event={event} player={player} />}
      <div className="flex items-center gap-2.5 py-2 pr-2 pl-3">
        <Icon className="text-muted" />
        <div className="min-w-0 flex-1">
          <p className="flex gap-2" title={path}>
            <span className="truncate font-medium">{name}</span>
            <span className="shrink-0 text-muted">{formatSize(size)}</span>
          </p>
          {caption && <p className="wrap-anywhere text-muted">{caption}</p>}
        </div>
        {player && !wanted && (
          <Button size="sm" onClick={() => setWanted(true)}>
            Show
          </Button>
        )}
        <IconButton icon={Download} label={`Download ${name}`} busy={save.isPending} onClick={() => save.mutate()} />
      </div>
      <ErrorNote error={save.error} className="m-2" />
    </Card>
  );
}

function Player({ event, player: Element }: { event: Presented; player: "image" | "audio" | "video" }): ReactNode {
  const { sessionId, fileId, mediaType, name, caption } = event;
  const [{ url, error }, setState] = useState<{ url?: string; error?: unknown }>({});
  useEffect(() => {
    const gone = new AbortController();
    playableUrl({ sessionId, fileId }, mediaType, gone.signal).then(
      (url) => setState({ url }),
      (error: unknown) => gone.signal.aborted || setState({ error }),
    );
    return () => gone.abort();
  }, [sessionId, fileId, mediaType]);
  const onError = (): void => setState({ error: new Error("This browser cannot show the file. Download it instead.") });

  if (error) return <ErrorNote error={error} className="m-2" />;
  if (!url) return <Loading />;
  return (
    <div className="grid place-items-center bg-subtle">
      {Element === "image" ? (
        <img src={url} alt={caption ?? name} onError={onError} className="max-h-96 max-w-full object-contain" />
      ) : (
        <Element controls src={url} aria-label={caption ?? name} onError={onError} className="max-h-96 w-full" />
      )}
    </div>
  );
}
