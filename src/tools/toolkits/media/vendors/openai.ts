import { z } from "zod";
import { audioOf, form, jsonOf, type MediaOutput, type Usage, type Vendor, type VendorResponse } from "../vendor.ts";

const SIZES: Record<string, string> = {
  "1:1": "1024x1024",
  "3:2": "1536x1024",
  "2:3": "1024x1536",
  "4:3": "1408x1056",
  "3:4": "1056x1408",
  "16:9": "1536x864",
  "9:16": "864x1536",
};

const count = z.number().optional();
const details = z.object({ image_tokens: count, audio_tokens: count }).nullish();
const usageSchema = z
  .object({
    input_tokens: count,
    output_tokens: count,
    seconds: count,
    input_tokens_details: details,
    input_token_details: details,
    output_tokens_details: details,
  })
  .optional()
  .catch(undefined);
const imagesSchema = z.object({
  data: z.tuple([z.union([z.object({ b64_json: z.string().min(1) }), z.object({ url: z.string() })])], z.unknown()),
  usage: usageSchema,
});
const transcriptSchema = z.object({ text: z.string(), usage: usageSchema });

function readImage(reply: VendorResponse): MediaOutput {
  const { data, usage: used } = imagesSchema.parse(jsonOf(reply));
  const usage: Usage | undefined = used && {
    input_tokens: used.input_tokens,
    input_image_tokens: used.input_tokens_details?.image_tokens,
    output_tokens: used.output_tokens,
    output_image_tokens: used.output_tokens_details?.image_tokens ?? used.output_tokens,
  };
  const [image] = data;
  return "url" in image ? { link: image.url, usage } : { bytes: Buffer.from(image.b64_json, "base64"), usage };
}

function readTranscript(reply: VendorResponse): MediaOutput {
  const { text, usage: used } = transcriptSchema.parse(jsonOf(reply));
  const usage: Usage | undefined = used && {
    input_tokens: used.input_tokens,
    input_audio_tokens: used.input_token_details?.audio_tokens,
    output_tokens: used.output_tokens,
    audio_seconds: used.seconds,
    input_audio_seconds: used.seconds,
  };
  return { bytes: Buffer.from(text), usage };
}

/** Servers that borrow the API follow Whisper. */
function languageField(model: string): string {
  return model.startsWith("gpt-transcribe") ? "languages[]" : "language";
}

export const openai: Vendor = {
  voices: "alloy ash ballad cedar coral echo fable marin nova onyx sage shimmer verse".split(" "),
  shutdowns: {
    "gpt-image-1": "2026-10-23",
    "gpt-image-1.5": "2026-12-01",
    "gpt-image-1-mini": "2026-12-01",
    "gpt-image-2": "2027-02-10",
    "gpt-4o-mini-tts": "2027-01-06",
    "tts-1": "2027-01-06",
    "tts-1-hd": "2027-01-06",
    "gpt-4o-transcribe": "2027-02-26",
    "gpt-4o-mini-transcribe": "2027-02-26",
    "whisper-1": "2027-02-26",
  },
  pricedAs: { "gpt-image-2.6-flare": "gpt-image-2", "gpt-image-2.6-sunburst": "gpt-image-2" },
  services: {
    image: {
      models: ["gpt-image-2", "gpt-image-2.6-flare", "gpt-image-2.6-sunburst"],
      lacks: ["resolution"],
      request(model, { prompt, images, mask, aspect_ratio, quality, transparent }) {
        const size = aspect_ratio && SIZES[aspect_ratio];
        const fields = { model, prompt, size, quality, background: transparent ? "transparent" : undefined };
        const rest = { extension: ".png", metered: true, read: readImage };
        if (!images) return { ...rest, path: "images/generations", body: fields };
        const body = form({ ...fields, [images.length > 1 ? "image[]" : "image"]: images, mask });
        return { ...rest, path: "images/edits", body };
      },
    },
    speech: {
      models: ["gpt-4o-mini-tts", "tts-1", "tts-1-hd"],
      request: (model, { text, voice = "alloy", instructions, speed }) => ({
        path: "audio/speech",
        body: { model, input: text, voice, instructions, speed, response_format: "mp3" },
        extension: ".mp3",
        read: audioOf,
      }),
    },
    transcription: {
      models: ["gpt-transcribe", "gpt-4o-transcribe", "gpt-4o-mini-transcribe", "whisper-1"],
      request: (model, { audio, language, hint, subtitles }) => ({
        path: "audio/transcriptions",
        body: form({
          model,
          file: audio,
          [languageField(model)]: language,
          prompt: hint,
          response_format: subtitles ?? "json",
        }),
        extension: `.${subtitles ?? "txt"}`,
        metered: !subtitles,
        read: subtitles ? ({ bytes }) => ({ bytes }) : readTranscript,
      }),
    },
  },
};
