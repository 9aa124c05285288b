import { z } from "zod";
import type { JsonObject } from "../../../../contracts/json.ts";
import { audioOf, form, jsonOf, type PaidRequest, type Vendor } from "../vendor.ts";

/** The stock voice of ElevenLabs' own examples. */
const DEFAULT_VOICE = "JBFqnCBsd6RMkjVDRZzb";

const voicesSchema = z.object({
  voices: z.array(
    z.object({ voice_id: z.string(), name: z.string().nullish(), labels: z.record(z.string(), z.unknown()).nullish() }),
  ),
  has_more: z.boolean().optional(),
});

/** Every one of these endpoints answers with MP3 unless told otherwise. */
function mp3(path: string, body: JsonObject): PaidRequest {
  return { path, body, extension: ".mp3", read: audioOf };
}

export const elevenlabs: Vendor = {
  voices: (search) => ({
    path: `../v2/voices?${new URLSearchParams({ page_size: "100", ...(search && { search }) })}`,
    read(reply) {
      const { voices, has_more } = voicesSchema.parse(jsonOf(reply));
      const lines = voices.map(
        ({ voice_id, name, labels }) => `${voice_id}: ${[name, ...Object.values(labels ?? {})].join(", ")}`,
      );
      return has_more ? [...lines, "There are more: narrow the list with search."] : lines;
    },
  }),
  services: {
    speech: {
      models: ["eleven_multilingual_v2", "eleven_v3", "eleven_flash_v2_5"],
      lacks: ["instructions"],
      request: (model_id, { text, voice = DEFAULT_VOICE, speed }) =>
        mp3(`text-to-speech/${encodeURIComponent(voice)}`, { text, model_id, voice_settings: speed && { speed } }),
    },
    transcription: {
      models: ["scribe_v2", "scribe_v1"],
      lacks: ["hint", "subtitles"],
      request: (model_id, { audio, language }) => ({
        path: "speech-to-text",
        body: form({ model_id, file: audio, language_code: language }),
        extension: ".txt",
        read: (reply) => ({ bytes: Buffer.from(z.object({ text: z.string() }).parse(jsonOf(reply)).text) }),
      }),
    },
    music: {
      models: ["music_v1", "music_v2"],
      request: (model_id, { prompt, seconds, instrumental }) =>
        mp3("music", {
          prompt,
          model_id,
          music_length_ms: seconds && Math.round(seconds * 1000),
          force_instrumental: instrumental,
        }),
    },
    sound: {
      models: ["eleven_text_to_sound_v2"],
      request: (model_id, { prompt, seconds, loop }) =>
        mp3("sound-generation", { text: prompt, model_id, duration_seconds: seconds, loop }),
    },
  },
};
