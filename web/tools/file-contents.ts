import { call } from "../api/client.ts";

export interface FileAddress {
  sessionId: string;
  fileId: string;
}

const SVG = "image/svg+xml";
const RELEASE_AFTER_MS = 60_000;

/** How a file is shown. A blob's URL has the app's origin, so only a type that cannot hold script gets one. */
export function playerFor(mediaType: string): "image" | "audio" | "video" | undefined {
  if (mediaType === SVG || /^image\/(png|jpeg|gif|webp|avif|bmp)$/.test(mediaType)) return "image";
  return /^(audio|video)\/[\w.-]+$/.exec(mediaType)?.[1] as "audio" | "video" | undefined;
}

async function readParts({ sessionId, fileId }: FileAddress, signal?: AbortSignal): Promise<string[]> {
  const parts: string[] = [];
  for (let offset: number | null = 0; offset !== null; ) {
    signal?.throwIfAborted();
    const part: { data: string; next: number | null } = await call("tools:readFile", { sessionId, fileId, offset });
    parts.push(part.data);
    offset = part.next;
  }
  return parts;
}

/** Every part but the last is a multiple of three bytes, so their base64 can be joined. */
export async function readBase64(file: FileAddress, signal: AbortSignal): Promise<string> {
  return (await readParts(file, signal)).join("");
}

function blobUrl(parts: string[], type: string): string {
  const bytes = parts.map((part) => {
    const text = atob(part);
    return new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  });
  return URL.createObjectURL(new Blob(bytes, { type }));
}

/** For a type that has a player. The URL holds until `signal` aborts. */
export async function playableUrl(file: FileAddress, mediaType: string, signal: AbortSignal): Promise<string> {
  const parts = await readParts(file, signal);
  signal.throwIfAborted();
  // A data URL has no origin, even in a tab of its own.
  if (mediaType === SVG) return `data:${SVG};base64,${btoa(parts.map((part) => atob(part)).join(""))}`;
  const url = blobUrl(parts, mediaType);
  signal.addEventListener("abort", () => URL.revokeObjectURL(url));
  return url;
}

export async function download(file: FileAddress, name: string): Promise<void> {
  const href = blobUrl(await readParts(file), "application/octet-stream");
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), RELEASE_AFTER_MS);
}
