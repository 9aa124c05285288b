import { z } from "zod";
import { jsonOf, type MediaOutput, type Usage, type Vendor, type VendorResponse } from "../vendor.ts";

const VOICES = `Achernar Achird Algenib Algieba Alnilam Aoede Autonoe Callirrhoe Charon Despina Enceladus Erinome Fenrir
  Gacrux Iapetus Kore Laomedeia Leda Orus Puck Pulcherrima Rasalgethi Sadachbia Sadaltager Schedar Sulafat Umbriel
  Vindemiatrix Zephyr Zubenelgenubi`.split(/\s+/);

const text = z.string().optional();
const count = z.number().default(0);
const partSchema = z.object({
  text,
  thought: z.boolean().optional(),
  inlineData: z.object({ mimeType: z.string(), data: z.string() }).optional(),
});
const contentSchema = z.object({
  candidates: z
    .array(z.object({ finishReason: text, content: z.object({ parts: z.array(partSchema).optional() }).optional() }))
    .optional(),
  promptFeedback: z.object({ blockReason: text }).optional(),
  usageMetadata: z
    .object({
      promptTokenCount: count,
      candidatesTokenCount: count,
      thoughtsTokenCount: count,
      candidatesTokensDetails: z.array(z.object({ modality: text, tokenCount: count })).optional(),
    })
    .optional(),
});
const videosSchema = z.object({
  generatedSamples: z.array(z.object({ video: z.object({ uri: z.string() }) })).optional(),
  raiMediaFilteredReasons: z.array(z.string()).optional(),
});
const operationSchema = z.object({
  done: z.boolean().optional(),
  error: z.object({ message: text }).optional(),
  response: z.object({ generateVideoResponse: videosSchema.optional() }).optional(),
});

/** A refusal comes as a 200 with no media. A thinking model's drafts come as thoughts, before the result. */
function readContent(reply: VendorResponse): MediaOutput {
  const { candidates: [candidate] = [], promptFeedback, usageMetadata: used } = contentSchema.parse(jsonOf(reply));
  const parts = candidate?.content?.parts?.filter(({ thought }) => !thought) ?? [];
  const media = parts.findLast(({ inlineData }) => inlineData?.data)?.inlineData;
  const imageTokens = used?.candidatesTokensDetails?.find(({ modality }) => modality === "IMAGE")?.tokenCount;
  const usage: Usage | undefined = used && {
    input_tokens: used.promptTokenCount,
    output_tokens: used.candidatesTokenCount + used.thoughtsTokenCount,
    output_image_tokens: imageTokens ?? (media?.mimeType.startsWith("image/") ? used.candidatesTokenCount : 0),
  };
  if (media) return { bytes: Buffer.from(media.data, "base64"), mediaType: media.mimeType, usage };
  const reasons = [promptFeedback?.blockReason, candidate?.finishReason, ...parts.map((part) => part.text)];
  return { declined: reasons.filter(Boolean).join(": ") || "it gave no reason", usage };
}

/** Speech comes as bare 16-bit mono samples, which no player opens without a WAV header. */
function readSpeech(reply: VendorResponse): MediaOutput {
  const product = readContent(reply);
  if (!("bytes" in product) || product.mediaType?.includes("wav")) return product;
  const rate = Number(/rate=(\d+)/.exec(product.mediaType ?? "")?.[1] ?? 24_000);
  const header = Buffer.from("RIFF....WAVEfmt \x10\0\0\0\x01\0\x01\0........\x02\0\x10\0data....", "latin1");
  header.writeUInt32LE(36 + product.bytes.length, 4);
  header.writeUInt32LE(rate, 24);
  header.writeUInt32LE(rate * 2, 28);
  header.writeUInt32LE(product.bytes.length, 40);
  return { bytes: Buffer.concat([header, product.bytes]), usage: product.usage };
}

function readOperation(reply: VendorResponse): MediaOutput | undefined {
  const { done, error, response } = operationSchema.parse(jsonOf(reply));
  if (!done) return undefined;
  const videos = response?.generateVideoResponse;
  const link = videos?.generatedSamples?.[0]?.video.uri;
  if (link) return { link };
  return { declined: error?.message ?? videos?.raiMediaFilteredReasons?.join(" ") ?? "it gave no reason" };
}

export const gemini: Vendor = {
  voices: VOICES,
  endpoint: ({ baseUrl }) =>
    baseUrl.endsWith("/openai") ? { baseUrl: baseUrl.replace(/\/openai$/, ""), authHeader: "x-goog-api-key" } : {},
  poll: (operation) => ({ path: operation, read: readOperation }),
  services: {
    image: {
      models: ["gemini-3.1-flash-image", "gemini-3-pro-image", "gemini-2.5-flash-image"],
      lacks: ["mask", "quality", "transparent"],
      request(model, { prompt, images = [], aspect_ratio: aspectRatio, resolution: imageSize }) {
        const given = images.map(({ mediaType, bytes }) => ({
          inlineData: { mimeType: mediaType, data: bytes.toString("base64") },
        }));
        return {
          path: `models/${model}:generateContent`,
          body: {
            contents: [{ role: "user", parts: [{ text: prompt }, ...given] }],
            generationConfig: { responseModalities: ["IMAGE"], imageConfig: { aspectRatio, imageSize } },
          },
          extension: ".png",
          metered: true,
          read: readContent,
        };
      },
    },
    speech: {
      models: ["gemini-3.1-flash-tts-preview", "gemini-2.5-flash-preview-tts"],
      lacks: ["speed"],
      request: (model, { text, voice: voiceName = "Kore", instructions = "Say" }) => ({
        path: `models/${model}:generateContent`,
        body: {
          contents: [{ role: "user", parts: [{ text: `${instructions}: ${text}` }] }],
          generationConfig: {
            responseModalities: ["AUDIO"],
            speechConfig: { voiceConfig: { prebuiltVoiceConfig: { voiceName } } },
          },
        },
        extension: ".wav",
        metered: true,
        read: readSpeech,
      }),
    },
    video: {
      models: ["veo-3.1-fast-generate-preview", "veo-3.1-generate-preview"],
      request(model, { prompt, image: first, seconds: durationSeconds, aspect_ratio: aspectRatio, resolution }) {
        const image = first && { bytesBase64Encoded: first.bytes.toString("base64"), mimeType: first.mediaType };
        return {
          path: `models/${model}:predictLongRunning`,
          body: { instances: [{ prompt, image }], parameters: { durationSeconds, aspectRatio, resolution } },
          extension: ".mp4",
          read: (reply) => ({ operation: z.object({ name: z.string().min(1) }).parse(jsonOf(reply)).name }),
        };
      },
    },
  },
};
