import type { MediaKind } from "../../../contracts/config.ts";
import type { JsonObject } from "../../../contracts/json.ts";
import type { ResolvedProvider } from "../../../providers/resolved.ts";

export interface InputFile {
  name: string;
  mediaType: string;
  bytes: Buffer;
}

/** What can be asked for, by kind. The names are those of the functions' arguments. */
export interface MediaRequests {
  image: {
    prompt: string;
    images?: InputFile[];
    mask?: InputFile;
    aspect_ratio?: string;
    resolution?: string;
    quality?: string;
    transparent?: boolean;
  };
  video: { prompt: string; seconds: number; image?: InputFile; aspect_ratio?: string; resolution?: string };
  speech: { text: string; voice?: string; instructions?: string; speed?: number };
  transcription: { audio: InputFile; language?: string; hint?: string; subtitles?: "srt" | "vtt" };
  music: { prompt: string; seconds?: number; instrumental?: boolean };
  sound: { prompt: string; seconds?: number; loop?: boolean };
}

export interface VendorResponse {
  /** Without its parameters. */
  mediaType: string;
  bytes: Buffer;
}

/** Counts under the price catalogue's names, such as `input_tokens` and `output_image_tokens`. */
export type Usage = Record<string, number | undefined>;

export type MediaOutput = { usage?: Usage } & (
  | { bytes: Buffer; mediaType?: string }
  | { link: string }
  /** The provider works on, and knows the job by this name. */
  | { operation: string }
  /** It made nothing, for this reason. */
  | { declined: string }
);

export interface ApiRequest<Result> {
  /** Relative to the base URL. */
  path: string;
  /** With none, it is a GET. */
  body?: JsonObject | FormData;
  /** Throws if the reply makes no sense. */
  read(reply: VendorResponse): Result;
}

export interface PaidRequest extends ApiRequest<MediaOutput> {
  /** Of the file that is expected, with its dot. */
  extension: string;
  /** The reply reports its usage. */
  metered?: boolean;
}

export interface Service<Kind extends MediaKind> {
  /** The first is the default. */
  models: readonly string[];
  /** Parts of an order that this vendor has no use for. They are refused, never dropped. */
  lacks?: readonly (keyof MediaRequests[Kind] & string)[];
  request(model: string, order: MediaRequests[Kind]): PaidRequest;
}

/** One vendor's media API, as pure functions. */
export interface Vendor {
  services: { [Kind in MediaKind]?: Service<Kind> };
  /** The day, in UTC, on which a model is shut down. It holds for the model's dated snapshots too. */
  shutdowns?: Readonly<Record<string, string>>;
  /** For a model that the price list lacks, one on the list with the same rates. */
  pricedAs?: Readonly<Record<string, string>>;
  /** Where the provider's config leads to the vendor's chat API, and its media API differs. */
  endpoint?(provider: ResolvedProvider): Partial<Pick<ResolvedProvider, "baseUrl" | "authHeader">>;
  /** A fixed list, or the request for the account's own. One line a voice. */
  voices: readonly string[] | ((search: string | undefined) => ApiRequest<string[]>);
  /** Its result is undefined while the job runs. */
  poll?(operation: string): ApiRequest<MediaOutput | undefined>;
}

export function jsonOf({ bytes }: VendorResponse): unknown {
  return JSON.parse(bytes.toString());
}

/** A proxy's error page can come with a 200 too. */
export function audioOf({ bytes, mediaType }: VendorResponse): MediaOutput {
  if (bytes.length === 0 || /^text\/|json/.test(mediaType)) throw new Error("it holds no audio");
  return { bytes };
}

export function form(fields: Record<string, string | InputFile | InputFile[] | undefined>): FormData {
  const data = new FormData();
  for (const [name, value = []] of Object.entries(fields)) {
    for (const part of [value].flat()) {
      if (typeof part === "string") data.append(name, part);
      else data.append(name, new Blob([part.bytes], { type: part.mediaType }), part.name);
    }
  }
  return data;
}
