import { isUtf8 } from "node:buffer";
import type { Attachment } from "../contracts/sessions.ts";

const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"] as const;

export type AttachmentBlock =
  | { type: "text"; text: string }
  | { type: "image"; source: { type: "base64"; media_type: (typeof IMAGE_TYPES)[number]; data: string } }
  | { type: "document"; title: string; source: { type: "base64"; media_type: "application/pdf"; data: string } };

export interface AttachmentLimits {
  pdf: boolean;
  /** Longer text is saved as a file, for the agent to read in parts. */
  maxInlineBytes: number;
  /** Returns the saved file's path. */
  save(name: string, bytes: Buffer): Promise<string>;
}

/** An attachment as the model can take it: an image, a PDF, text, or else the path of a copy. */
export async function attachmentBlock(file: Attachment, limits: AttachmentLimits): Promise<AttachmentBlock> {
  const { name, mediaType, data } = file;
  const imageType = IMAGE_TYPES.find((type) => type === mediaType);
  if (imageType) return { type: "image", source: { type: "base64", media_type: imageType, data } };
  const isPdf = mediaType === "application/pdf";
  if (isPdf && limits.pdf) {
    return { type: "document", title: name, source: { type: "base64", media_type: mediaType, data } };
  }
  const bytes = Buffer.from(data, "base64");
  const opening = `<attached-file name=${JSON.stringify(name)}`;
  if (!isPdf && bytes.length <= limits.maxInlineBytes && isUtf8(bytes) && !bytes.includes(0)) {
    return { type: "text", text: `${opening}>\n${new TextDecoder().decode(bytes)}\n</attached-file>` };
  }
  return { type: "text", text: `${opening} saved-at=${JSON.stringify(await limits.save(name, bytes))} />` };
}
