import { type ReactNode, useState } from "react";
import { cn, Dialog } from "../../ui/index.ts";

export function isPicture(mediaType: string): boolean {
  return /^image\/(png|jpeg|gif|webp)$/.test(mediaType);
}

/** A thumbnail that opens at full size. */
export function Picture(props: { name: string; mediaType: string; data: string; className?: string }): ReactNode {
  const { name, mediaType, data, className } = props;
  const [open, setOpen] = useState(false);
  if (!isPicture(mediaType)) return null;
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
