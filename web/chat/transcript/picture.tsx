import { skipToken, useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { ToolImage } from "../../../src/contracts/events.ts";
import type { Attachment } from "../../../src/contracts/sessions.ts";
import { readBase64 } from "../../tools/file-contents.ts";
import { cn, Dialog, ErrorNote } from "../../ui/index.ts";

export function isPicture(mediaType: string): boolean {
  return /^image\/(png|jpeg|gif|webp)$/.test(mediaType);
}

interface PictureProps {
  /** Has the file, if it is a stored one. */
  sessionId: string;
  name: string;
  file: Attachment | ToolImage;
  className?: string;
}

/** A thumbnail that opens at full size. */
export function Picture({ sessionId, name, file, className }: PictureProps): ReactNode {
  const { mediaType } = file;
  const [open, setOpen] = useState(false);
  const fileId = "fileId" in file && isPicture(mediaType) ? file.fileId : undefined;
  const { data: stored, error } = useQuery({
    queryKey: ["attachment", sessionId, fileId],
    queryFn: fileId === undefined ? skipToken : ({ signal }) => readBase64({ sessionId, fileId }, signal),
    staleTime: "static",
    gcTime: 0,
  });
  const data = "data" in file ? file.data : stored;
  if (!isPicture(mediaType)) return null;
  if (error) return <ErrorNote error={error} />;
  if (data === undefined)
    return <span role="status" aria-label={`Loading ${name}`} className="block size-14 rounded-lg border bg-well" />;
  const src = `data:${mediaType};base64,${data}`;
  return (
    <>
      <button type="button" className="block max-w-full cursor-zoom-in rounded-lg" onClick={() => setOpen(true)}>
        <img
          src={src}
          alt={name}
          className={cn("max-h-52 min-h-8 min-w-8 rounded-lg border object-contain", className)}
        />
      </button>
      {open && (
        <Dialog title={name} className="max-w-5xl" onClose={() => setOpen(false)}>
          <img src={src} alt="" className="min-h-0 object-scale-down" />
        </Dialog>
      )}
    </>
  );
}
