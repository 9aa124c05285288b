import type { Format } from "../format.ts";
import { GeminiDecoder } from "./decode.ts";
import { encodeRequest } from "./encode.ts";

export const gemini: Format = {
  // Only some models take media inside a function response, and all take it after one.
  accepts: () => ({ systemMessages: false, mediaInResults: false }),
  encode: encodeRequest,
  createDecoder: (writer, _model, conversation) => new GeminiDecoder(writer, conversation),
};
