import type { Format } from "../format.ts";
import { ResponsesDecoder } from "./decode.ts";
import { encodeRequest } from "./encode.ts";

export const openaiResponses: Format = {
  accepts: ({ quirks }) => ({ systemMessages: quirks.developerMessages, mediaInResults: quirks.imagesInToolResults }),
  encode: encodeRequest,
  createDecoder: (writer, _model, conversation) => new ResponsesDecoder(writer, conversation),
};
