import type { Format } from "../format.ts";
import { createDecoder } from "./decode.ts";
import { encode } from "./encode.ts";
import { isWrittenFor } from "./thinking.ts";

export const anthropic: Format = {
  accepts: (model, request) => ({
    // Only some Claude models take them, and the client knows which.
    systemMessages: isWrittenFor(request, model),
    mediaInResults: model.quirks.imagesInToolResults,
  }),
  encode,
  createDecoder,
};
