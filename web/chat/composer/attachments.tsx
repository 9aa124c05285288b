import { FileText, X } from "lucide-react";
import { type ReactNode, useEffect, useEffectEvent, useState } from "react";
import { type Attachment, RoundhouseError } from "../../../src/client/index.ts";
import { MAX_ATTACHMENT_BYTES } from "../../../src/contracts/session-inputs.ts";
import { attachmentSize } from "../../../src/contracts/sessions.ts";
import { cn, IconButton } from "../../ui/index.ts";
import { isPicture, Picture } from "../transcript/picture.tsx";

const MAX_FILES = 20;

function read(file: File): Promise<Attachment> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    const mediaType = file.type || "application/octet-stream";
    reader.onload = () => resolve({ name: file.name, mediaType, data: `${reader.result}`.split(",")[1] ?? "" });
    reader.onerror = () =>
      reject(
        new RoundhouseError("invalid_input", `${file.name} cannot be read`, { remedy: "Attach files, not folders." }),
      );
    reader.readAsDataURL(file);
  });
}

/** Refuses what the server would, before reading any of it. */
export async function readAttachments(files: File[], attached: Attachment[]): Promise<Attachment[]> {
  const sizes = [...files.map(({ size }) => size), ...attached.map(attachmentSize)];
  if (sizes.length > MAX_FILES || sizes.reduce((sum, size) => sum + size, 0) > MAX_ATTACHMENT_BYTES) {
    throw new RoundhouseError(
      "too_large",
      `A message can carry ${MAX_FILES} files and ${MAX_ATTACHMENT_BYTES / 2 ** 20} MB in all`,
      {
        remedy: "Put larger files in the project, and name them with @.",
      },
    );
  }
  return Promise.all(files.map(read));
}

/** Files dropped anywhere in the window, which the browser would otherwise open in place of the app. */
export function useDroppedFiles(onFiles: (files: File[]) => void): boolean {
  const [hovering, setHovering] = useState(false);
  const onDrag = useEffectEvent((event: DragEvent) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    setHovering(event.type === "dragover");
    if (event.type === "drop") onFiles([...event.dataTransfer.files]);
  });
  useEffect(() => {
    const stop = new AbortController();
    for (const type of ["dragover", "dragleave", "drop"] as const)
      addEventListener(type, (event) => onDrag(event), { signal: stop.signal });
    return () => stop.abort();
  }, []);
  return hovering;
}

export function AttachmentList({
  sessionId,
  attachments,
  onRemove,
}: {
  /** Has those that are stored. */
  sessionId: string;
  attachments: Attachment[];
  onRemove?(file: Attachment): void;
}): ReactNode {
  if (attachments.length === 0) return null;
  return (
    <ul aria-label="Attachments" className={cn("flex flex-wrap items-end gap-2", !onRemove && "justify-end")}>
      {[...attachments.entries()].map(([place, file]) => (
        <li key={place} className="relative">
          {isPicture(file.mediaType) ? (
            <Picture
              sessionId={sessionId}
              name={file.name}
              file={file}
              className={onRemove && "size-14 object-cover"}
            />
          ) : (
            <span className="flex h-8 max-w-56 items-center gap-1.5 rounded-lg border bg-well pr-4 pl-2">
              <FileText className="text-muted" />
              <span className="truncate">{file.name}</span>
            </span>
          )}
          {onRemove && (
            <IconButton
              icon={X}
              label={`Remove ${file.name}`}
              variant="secondary"
              size="sm"
              className="absolute -top-2 -right-2 h-5 rounded-full"
              onClick={() => onRemove(file)}
            />
          )}
        </li>
      ))}
    </ul>
  );
}
