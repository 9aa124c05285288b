import type { IncomingMessage } from "node:http";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { z } from "zod";
import { serve } from "./bench.ts";

export const KEYS = ["made-up-media-key-a", "made-up-media-key-b"];
export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==",
  "base64",
);
export const MP3 = Buffer.from("ID3\x04\0\0\xff\xfb", "latin1");
export const MP4 = Buffer.from("\0\0\0\x18ftypmp42\xff", "latin1");
export const SAMPLES = Buffer.from([1, 0, 255, 127]);

export interface Answer {
  status?: number;
  headers?: Record<string, string>;
  body?: Buffer | object | string;
}
export interface Received {
  path: string;
  query: URLSearchParams;
  key: string | undefined;
  /** JSON, or a form's fields. */
  body: Record<string, unknown>;
}
interface Route {
  path: RegExp;
  /** A GET has none. */
  takes?: z.ZodType;
  multipart?: boolean;
  answer(request: Received): Answer;
}

const object = z.strictObject;
const oneOf = (...values: string[]) => z.enum(values);
const text = z.string().min(1);
const upload = (name: RegExp, type = /./) =>
  object({ name: z.string().regex(name), type: z.string().regex(type), bytes: z.instanceof(Buffer) });
const audio: Answer = { headers: { "content-type": "audio/mpeg" }, body: MP3 };

/** Each of these models is refused from its day on. */
const until = (days: Record<string, string>, ...lasting: string[]) =>
  z
    .string()
    .refine(
      (model) => lasting.includes(model) || new Date().toISOString() < (days[model] ?? ""),
      "The model does not exist",
    );

function openai(): Route[] {
  const picture = upload(/./, /^image\/(png|jpeg|webp)$/);
  const options = object({
    model: until({ "gpt-image-2": "2027-02-10" }, "gpt-image-2.6-flare", "gpt-image-2.6-sunburst", "own-painter"),
    prompt: text.max(32_000),
    size: z.string().optional(),
    quality: oneOf("low", "medium", "high", "auto").optional(),
    background: oneOf("transparent", "opaque", "auto").optional(),
  }).refine(({ size = "1024x1024" }) => size.split("x").every((side) => Number(side) % 16 === 0));
  const usage = { input_tokens: 100, input_tokens_details: { text_tokens: 100, image_tokens: 0 }, output_tokens: 4000 };
  const image = () => ({ body: { created: 1, data: [{ b64_json: PNG.toString("base64") }], usage } });
  return [
    { path: /^\/v1\/images\/generations$/, takes: options, answer: image },
    {
      path: /^\/v1\/images\/edits$/,
      multipart: true,
      takes: options
        .safeExtend({
          image: picture.optional(),
          "image[]": z.array(picture).max(16).optional(),
          mask: upload(/./, /^image\/png$/).optional(),
        })
        .refine((fields) => "image" in fields !== "image[]" in fields),
      answer: image,
    },
    {
      path: /^\/v1\/audio\/speech$/,
      takes: object({
        model: until({ "gpt-4o-mini-tts": "2027-01-06", "tts-1": "2027-01-06", "tts-1-hd": "2027-01-06" }),
        input: text.max(4096),
        voice: oneOf(..."alloy ash ballad coral echo fable onyx nova sage shimmer verse marin cedar".split(" ")),
        instructions: text.optional(),
        speed: z.number().min(0.25).max(4).optional(),
        response_format: oneOf("mp3", "opus", "aac", "flac", "wav", "pcm").optional(),
      }),
      answer: () => audio,
    },
    {
      path: /^\/v1\/audio\/transcriptions$/,
      multipart: true,
      takes: object({
        model: until(
          { "gpt-4o-transcribe": "2027-02-26", "gpt-4o-mini-transcribe": "2027-02-26", "whisper-1": "2027-02-26" },
          "gpt-transcribe",
        ),
        file: upload(/\.(flac|mp3|mp4|mpeg|mpga|m4a|ogg|wav|webm)$/),
        language: z.string().length(2).optional(),
        "languages[]": z.array(z.string().length(2)).optional(),
        prompt: text.optional(),
        response_format: oneOf("json", "srt", "vtt"),
      })
        .refine(({ model, response_format }) => response_format === "json" || model === "whisper-1")
        .refine((fields) => !((fields.model === "gpt-transcribe" ? "language" : "languages[]") in fields)),
      answer: ({ body }) => ({
        body:
          body.response_format === "json"
            ? { text: "Grüß dich.", usage: { type: "duration", seconds: 60 } }
            : "1\n00:00:00,000 --> 00:00:01,000\nGrüß dich.\n",
      }),
    },
  ];
}

function gemini(videos: { done: boolean; storage: string }): Route[] {
  const inline = { mimeType: z.string().regex(/^image\//) };
  const part = z.union([object({ text }), object({ inlineData: object({ ...inline, data: z.base64() }) })]);
  const content = (modality: string, config: z.ZodRawShape) =>
    object({
      contents: z.tuple([object({ role: oneOf("user"), parts: z.array(part).min(1) })]),
      generationConfig: object({ responseModalities: z.tuple([oneOf(modality)]), ...config }),
    });
  const media = (mimeType: string, bytes: Buffer) => ({ inlineData: { mimeType, data: bytes.toString("base64") } });
  const reply = (...parts: object[]) => ({
    body: {
      candidates: [{ content: { parts }, finishReason: "STOP" }],
      usageMetadata: { promptTokenCount: 10, candidatesTokenCount: 1290 },
    },
  });
  const name = "models/veo/operations/op1";
  let owner: string | undefined;
  const forOwner = (answer: Answer) => (request: Received) =>
    request.key === owner ? answer : { status: 403, body: { error: { message: "The caller has no permission" } } };
  const uri = "http://gemini.test/v1beta/files/f1:download?alt=media";
  return [
    {
      path: /^\/v1beta\/models\/gemini-[\w.-]+-image:generateContent$/,
      takes: content("IMAGE", {
        imageConfig: object({
          aspectRatio: oneOf("1:1", "2:3", "3:2", "3:4", "4:3", "9:16", "16:9", "21:9").optional(),
          imageSize: oneOf("1K", "2K", "4K").optional(),
        }),
      }),
      answer: () => reply(media("image/jpeg", PNG), { ...media("image/png", MP3), thought: true }),
    },
    {
      path: /^\/v1beta\/models\/gemini-[\w.-]+-tts[\w-]*:generateContent$/,
      takes: content("AUDIO", {
        speechConfig: object({
          voiceConfig: object({ prebuiltVoiceConfig: object({ voiceName: oneOf("Kore", "Puck", "Zephyr") }) }),
        }),
      }),
      answer: () => reply(media("audio/L16;codec=pcm;rate=16000", SAMPLES)),
    },
    {
      path: /^\/v1beta\/models\/veo-[\w.-]+:predictLongRunning$/,
      takes: object({
        instances: z.tuple([
          object({ prompt: text, image: object({ ...inline, bytesBase64Encoded: z.base64() }).optional() }),
        ]),
        parameters: object({
          durationSeconds: z.literal([4, 6, 8]).optional(),
          aspectRatio: oneOf("16:9", "9:16").optional(),
          resolution: oneOf("720p", "1080p").optional(),
        }),
      }),
      answer({ key }) {
        owner = key;
        return { body: { name } };
      },
    },
    {
      path: /^\/v1beta\/models\/veo\/operations\/op1$/,
      answer(request) {
        const response = { generateVideoResponse: { generatedSamples: [{ video: { uri } }] } };
        return forOwner({ body: videos.done ? { name, done: true, response } : { name } })(request);
      },
    },
    {
      path: /^\/v1beta\/files\/f1:download$/,
      answer: forOwner({ status: 302, headers: { location: `${videos.storage}/video` } }),
    },
  ];
}

function elevenlabs(): Route[] {
  const voices = [
    { voice_id: "JBFqnCBsd6RMkjVDRZzb", name: "George", labels: { accent: "british" } },
    { voice_id: "ownVoice1", name: "Mine", labels: {} },
  ];
  return [
    {
      path: /^\/v2\/voices$/,
      answer: ({ query }) => ({
        body: { voices: voices.filter(({ name }) => name.includes(query.get("search") ?? "")), has_more: false },
      }),
    },
    {
      path: /^\/v1\/text-to-speech\/(JBFqnCBsd6RMkjVDRZzb|ownVoice1)$/,
      takes: object({
        text,
        model_id: oneOf("eleven_v3", "eleven_multilingual_v2", "eleven_flash_v2_5"),
        voice_settings: object({ speed: z.number().min(0.7).max(1.2) }).optional(),
      }),
      answer: () => audio,
    },
    {
      path: /^\/v1\/speech-to-text$/,
      multipart: true,
      takes: object({ model_id: oneOf("scribe_v1", "scribe_v2"), file: upload(/./), language_code: text.optional() }),
      answer: () => ({ body: { language_code: "en", text: "Scribed." } }),
    },
    {
      path: /^\/v1\/music$/,
      takes: object({
        prompt: text,
        model_id: oneOf("music_v1", "music_v2"),
        music_length_ms: z.int().min(3000).max(600_000).optional(),
        force_instrumental: z.boolean().optional(),
      }),
      answer: () => audio,
    },
    {
      path: /^\/v1\/sound-generation$/,
      takes: object({
        text,
        model_id: oneOf("eleven_text_to_sound_v2"),
        duration_seconds: z.number().min(0.5).max(30).optional(),
        loop: z.boolean().optional(),
      }),
      answer: () => audio,
    },
  ];
}

async function readBody(request: IncomingMessage, multipart: boolean | undefined) {
  const type = request.headers["content-type"] ?? "";
  const body = new Response(await buffer(request), { headers: { "content-type": type } });
  if (!multipart) return type.startsWith("application/json") ? body.json() : {};
  const fields: Record<string, unknown> = {};
  for (const [name, part] of await body.formData()) {
    const value =
      typeof part === "string"
        ? part
        : { name: part.name, type: part.type, bytes: Buffer.from(await part.arrayBuffer()) };
    fields[name] = name in fields || name.endsWith("[]") ? [fields[name] ?? [], value].flat() : value;
  }
  return fields;
}

/**
 * The three vendors and a file host, each under a name of its own behind one loopback proxy. They refuse a wrong key
 * or header, an unknown path, model or field, and a value out of range. `next` overrides the answers to valid requests.
 */
export async function startMediaFakes() {
  const received: Received[] = [];
  const storageHeaders: object[] = [];
  const next: (Answer | "silence" | "reset")[] = [];
  const videos = { done: false, storage: "http://storage.test" };
  const refusal = (status: number, message: string) => ({ status, body: { error: { code: status, message } } });
  const vendors = {
    "openai.test": { header: "authorization", routes: openai(), invalid: 400, badKey: 401 },
    "gemini.test": { header: "x-goog-api-key", routes: gemini(videos), invalid: 400, badKey: 400 },
    "elevenlabs.test": { header: "xi-api-key", routes: elevenlabs(), invalid: 422, badKey: 401 },
  };

  async function answer(request: IncomingMessage): Promise<(typeof next)[number]> {
    const { host, pathname: path, searchParams: query } = new URL(request.url ?? "");
    if (host === "storage.test") {
      storageHeaders.push(request.headers);
      return { body: path === "/video" ? MP4 : PNG };
    }
    const { header, routes, invalid, badKey } = vendors[host as keyof typeof vendors];
    const sent = request.headers[header]?.toString();
    const key = header === "authorization" ? /^Bearer (.+)/.exec(sent ?? "")?.[1] : sent;
    if (!KEYS.includes(key ?? "")) return refusal(badKey, `Incorrect API key provided: ${key}`);
    const route = routes.find((each) => each.path.test(path) && request.method === (each.takes ? "POST" : "GET"));
    if (!route) return refusal(404, `There is no ${path}`);
    const body = await readBody(request, route.multipart);
    const problem = route.takes?.safeParse(body).error;
    if (problem) return refusal(invalid, z.prettifyError(problem));
    received.push({ path, query, key, body });
    return next.shift() ?? route.answer({ path, query, key, body });
  }

  const proxy = await serve(async (request, response) => {
    const reply = await answer(request);
    if (reply === "silence") return;
    if (reply === "reset") return void response.destroy();
    const { status = 200, headers, body = "" } = reply;
    const raw = typeof body === "string" || Buffer.isBuffer(body);
    response.writeHead(status, { ...(!raw && { "content-type": "application/json" }), ...headers });
    response.end(raw ? body : JSON.stringify(body));
  });
  onTestFinished(proxy.close);
  const provider = (name: string) => ({ baseUrl: `http://${name}.test`, apiKey: KEYS[0] });
  const providers = { openai: provider("openai"), gemini: provider("gemini"), elevenlabs: provider("elevenlabs") };
  return { received, storageHeaders, next, videos, providers, env: { HTTP_PROXY: proxy.url } };
}
