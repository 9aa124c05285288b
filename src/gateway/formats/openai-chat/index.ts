import type { Format } from "../format.ts";
import { createDecoder } from "./decode.ts";
import { encode } from "./encode.ts";

export const openaiChat: Format = {
  accepts: () => ({ systemMessages: false, mediaInResults: false }),
  encode,
  createDecoder,
};
