import { existsSync, readdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { keyFreeEnvironment } from "../../src/processes/environment.ts";
import { newSession, onBothDatabases, open } from "../store/support.ts";
import { ofType } from "../support/host.ts";
import { tempFolder, writeFiles } from "../support/sandbox.ts";
import { invoke, startToolWorld } from "../tools/support.ts";
import { openBench, serve } from "./bench.ts";
import { KEYS, MP3, MP4, PNG, SAMPLES, startMediaFakes } from "./media-fakes.ts";

const TWO_KEYS = { apiKey: undefined, keys: KEYS.map((key, n) => ({ key, label: `key-${n}` })) };

// Which models there are depends on the day.
beforeEach(() => {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.parse("2027-01-02"), shouldAdvanceTime: true });
  return () => void vi.useRealTimers();
});

/** `changes` are laid over the vendors' configs. */
async function start(changes: Record<string, object> = {}, settings = {}) {
  const fakes = await startMediaFakes();
  const root = tempFolder();
  const providers: Record<string, object> = { ...fakes.providers };
  for (const [id, change] of Object.entries(changes)) providers[id] = { ...providers[id], ...change };
  async function restart() {
    const bench = await openBench(root, { providers, ...settings }, fakes.env);
    onTestFinished(bench.close);
    writeFileSync(join(bench.project, "in.png"), PNG);
    writeFileSync(join(bench.project, "talk.mp3"), MP3);
    return {
      ...bench,
      ...bench.use("media"),
      saved: (name: string) => readFileSync(join(bench.project, name)),
      ledger: async () => (await bench.core.store.ledger.list({ limit: 99 })).reverse(),
    };
  }
  return { ...fakes, ...(await restart()), restart, sent: () => fakes.received.at(-1)?.body };
}

describe("what is offered", () => {
  test.for([
    { variable: "OPENAI_API_KEY", names: "generate_image edit_image speak list_voices transcribe" },
    { variable: "GEMINI_API_KEY", names: "generate_image edit_image generate_video get_video speak list_voices" },
    { variable: "ELEVENLABS_API_KEY", names: "speak list_voices transcribe generate_music generate_sound" },
  ])("$variable alone offers what that vendor makes", async ({ variable, names }) => {
    const bench = await openBench(tempFolder(), {}, { [variable]: KEYS[0] });
    onTestFinished(bench.close);
    const { text } = await bench.meta("read_toolkit", { toolkit: "media" });
    expect(text.match(/(?<=^- )\w+(?=\()/gm)).toEqual(["list_models", ...names.split(" ")]);
    expect(keyFreeEnvironment(bench.core.env, bench.core.providers)).not.toHaveProperty(variable);
  });

  test("with no provider the toolkit is not listed, and says what to set", async () => {
    const bench = await openBench(tempFolder(), { providers: { openai: { mediaApi: false, apiKey: KEYS[0] } } });
    onTestFinished(bench.close);
    expect((await bench.meta("list_toolkits")).text).not.toContain("media");
    expect(await bench.use("media").fails("list_models")).toContain("ELEVENLABS_API_KEY");
  });

  test("list_models lists stock models, and only the named ones of a server that borrows an API", async () => {
    const own = { baseUrl: "http://openai.test", apiKey: KEYS[1], mediaApi: "openai" };
    const media = await start({ own: { ...own, mediaModels: { "own-painter": { kind: "image" } } } });
    const images = await media.call("list_models", { kind: "image" });
    expect(images).toMatch(/^openai\/gpt-image-2: image.*gemini\/gemini-3-pro-image.*\nown\/own-painter: [^\n]*$/s);
    expect(images).not.toMatch(/own\/gpt|speech/);
    expect(await media.fails("generate_image", { prompt: "x", model: "openai/tts-1" })).toContain("own/own-painter");
    await media.call("generate_image", { prompt: "x", model: "own/own-painter" });
    expect(media.received).toMatchObject([{ key: KEYS[1] }]);
    expect(media.core.providers.list().map(({ id }) => id)).not.toContain("elevenlabs");
    await expect(media.core.providers.resolveModel("elevenlabs/eleven_v3")).rejects.toThrow("no models that can run");
  });
});

describe("a model that its vendor shuts down", () => {
  test("gives way to the next on its day, which is priced too", async () => {
    const media = await start();
    expect(await media.call("list_models")).toContain("openai/tts-1: speech; ends on 2027-01-06");
    vi.setSystemTime("2027-01-06");
    expect(await media.call("speak", { text: "Hi" })).toContain("gemini/");
    expect(await media.fails("speak", { text: "Hi", model: "tts-1" })).toMatch(/shut down on 2027-01-06.*eleven_v3/s);
    vi.setSystemTime("2027-02-26");
    expect(await media.call("generate_image", { prompt: "x" })).toMatch(/openai\/gpt-image-2\.6-flare, \$0\.12/);
    expect((await media.call("list_models")).match(/(?<=^openai\/)[^:]+/gm)).toEqual([
      "gpt-image-2.6-flare",
      "gpt-image-2.6-sunburst",
      "gpt-transcribe",
    ]);
  });

  test("is not kept by a price in the config, but stays on a server that only borrows its name", async () => {
    const mediaModels = { "gpt-image-1.5-2025-12-16": { kind: "image", price: { request: 1 } } };
    const own = { baseUrl: "http://openai.test", apiKey: KEYS[1], mediaApi: "openai", mediaModels };
    const media = await start({ openai: { mediaModels }, own });
    expect((await media.call("list_models")).match(/^\w+(?=\/gpt-image-1)/gm)).toEqual(["own"]);
  });
});

describe("the functions", () => {
  test("generate_image saves, presents and bills an image, and overwrites nothing", async () => {
    const media = await start();
    writeFiles(media.project, { "media/a-red-fox.png": "mine" });
    const input = { prompt: "A red fox!", aspect_ratio: "16:9", quality: "low", transparent: true };
    expect(await media.call("generate_image", input)).toMatch(/a-red-fox-2\.png.*openai\/gpt-image-2, \$0\.12/);
    expect(media.sent()).toMatchObject({ prompt: "A red fox!", size: "1536x864", background: "transparent" });
    expect(media.saved("media/a-red-fox-2.png")).toEqual(PNG);
    expect(`${media.saved("media/a-red-fox.png")}`).toBe("mine");
    expect(media.asked).toEqual(["media.generate_image", `Write ${join(media.project, "media/a-red-fox-2.png")}`]);
    expect(media.events).toMatchObject([{ type: "usage" }, { type: "file_presented", mediaType: "image/png" }]);
    expect(await media.ledger()).toMatchObject([
      {
        sessionId: "bench",
        requestClass: "media",
        tokens: { input: 100, output: 4000 },
        costUsd: expect.closeTo(0.1205, 6),
      },
    ]);
  });

  test("a path that is a folder gets a file in it", async () => {
    const media = await start();
    writeFiles(media.project, { "art/old.txt": "" });
    await media.call("generate_image", { prompt: "A fox", path: "new/" });
    await media.call("generate_image", { prompt: "A hen", path: "art" });
    expect([media.saved("new/a-fox.png"), media.saved("art/a-hen.png")]).toEqual([PNG, PNG]);
  });

  test("edit_image sends the pictures to either vendor, and the name follows the format", async () => {
    const media = await start({ gemini: { format: "openai-chat", baseUrl: "http://gemini.test/v1beta/openai" } });
    await media.call("edit_image", { prompt: "Blue", images: ["in.png"], mask: "in.png", path: "in.png" });
    expect(media.sent()).toMatchObject({ image: { bytes: PNG }, mask: { bytes: PNG } });
    await media.call("edit_image", { prompt: "Join", images: ["in.png", "in-2.png"] });
    expect(media.sent()?.["image[]"]).toHaveLength(2);

    const input = { prompt: "Blue", images: ["in.png"], model: "gemini/gemini-2.5-flash-image", path: "blue" };
    expect(await media.fails("edit_image", { ...input, mask: "in.png" })).toContain("does not take mask");
    await media.call("edit_image", input);
    expect(JSON.stringify(media.sent())).toContain(PNG.toString("base64"));
    expect(media.saved("blue.jpg")).toEqual(PNG);
    expect((await media.ledger()).at(-1)?.costUsd).toBeCloseTo((10 * 0.3 + 1290 * 30) / 1e6, 8);
  });

  test("generate_video starts a job that get_video fetches after a restart, with the same key", async () => {
    const price = { "veo-3.1-fast-generate-preview": { kind: "video", price: { second: 0.15 } } };
    const first = await start({ gemini: { ...TWO_KEYS, mediaModels: price, headers: { "x-team": "ours" } } });
    const input = { prompt: "Waves", image: "in.png", seconds: 4 };
    const job = /job (\S+)/.exec(await first.call("generate_video", input))?.[1];
    expect(first.sent()).toMatchObject({ instances: [{ prompt: "Waves" }], parameters: { durationSeconds: 4 } });
    expect(await first.call("get_video", { job, wait: 0 })).toContain("still running");
    await first.close();

    const media = await first.restart();
    expect(await media.call("generate_video", input)).toContain(`Not sent: the same request is job ${job}`);
    const waiting = media.call("get_video", { path: "waves" });
    await expect.poll(() => first.received.length).toBeGreaterThan(2);
    first.videos.done = true;
    expect(await waiting).toContain("waves.mp4");
    expect(media.saved("waves.mp4")).toEqual(MP4);
    expect(media.events.at(-1)).toMatchObject({ type: "file_presented", mediaType: "video/mp4" });
    expect(await media.call("get_video")).toContain("already saved");
    expect(await media.ledger()).toMatchObject([{ costUsd: 0.6 }]);
    expect(first.storageHeaders).toHaveLength(1);
    expect(JSON.stringify(first.storageHeaders)).not.toMatch(/made-up|ours/);
  });

  test("speak works on all three, and Gemini's samples become a WAV file", async () => {
    const media = await start();
    await media.call("speak", { text: "Hello", voice: "coral", instructions: "Calmly", speed: 2 });
    expect(media.sent()).toMatchObject({ input: "Hello", voice: "coral", instructions: "Calmly", speed: 2 });
    await media.call("speak", { text: "Hello", model: "eleven_v3" });
    for (const name of ["hello.mp3", "hello-2.mp3"]) expect(media.saved(`media/${name}`)).toEqual(MP3);
    await media.call("speak", { text: "Hello", model: "gemini/gemini-2.5-flash-preview-tts", voice: "Puck" });
    const format = "10000000 0100 0100 803e0000 007d0000 0200 1000";
    const header = `52494646 28000000 57415645 666d7420 ${format} 64617461 04000000`.replaceAll(" ", "");
    expect(media.saved("media/hello.wav").toString("hex")).toBe(header + SAMPLES.toString("hex"));
    expect((await media.ledger()).slice(0, 2)).toMatchObject([{ costUsd: null }, { costUsd: null }]);
  });

  test("list_voices gives voices that speak takes", async () => {
    const media = await start();
    expect(await media.call("list_voices")).toContain("\ncoral\n");
    expect(await media.call("list_voices", { model: "gemini-2.5-flash-preview-tts", search: "zep" })).toMatch(
      /:\nZephyr$/,
    );
    expect(await media.call("list_voices", { model: "eleven_v3", search: "Mine" })).toMatch(/:\nownVoice1: Mine$/);
    await media.call("speak", { text: "Hi", model: "eleven_v3", voice: "ownVoice1", speed: 1.1 });
    expect(media.received.at(-1)?.path).toBe("/v1/text-to-speech/ownVoice1");
    expect(await media.ledger()).toHaveLength(1);
  });

  test("transcribe returns and saves the text, or subtitles", async () => {
    const media = await start();
    expect(await media.call("transcribe", { audio: "talk.mp3", language: "de" })).toMatch(
      /\$0\.0045.*\n\nGrüß dich\.$/,
    );
    expect(media.sent()).toMatchObject({ file: { bytes: MP3 }, "languages[]": ["de"] });
    expect(`${media.saved("media/talk.txt")}`).toBe("Grüß dich.");
    await media.call("transcribe", { audio: "talk.mp3", subtitles: "srt", model: "whisper-1", language: "de" });
    expect(media.sent()).toMatchObject({ language: "de" });
    expect(`${media.saved("media/talk.srt")}`).toContain("-->");
    expect(await media.call("transcribe", { audio: "talk.mp3", model: "scribe_v2" })).toContain("Scribed.");
  });

  test("generate_music and generate_sound", async () => {
    const media = await start();
    await media.call("generate_music", { prompt: "Slow jazz", seconds: 12.3456, instrumental: true });
    expect(media.sent()).toMatchObject({ prompt: "Slow jazz", music_length_ms: 12_346, force_instrumental: true });
    await media.call("generate_sound", { prompt: "雨の音 / ../rain", seconds: 2, loop: true });
    expect(media.sent()).toMatchObject({ duration_seconds: 2, loop: true });
    for (const name of ["slow-jazz.mp3", "雨の音-rain.mp3"]) expect(media.saved(`media/${name}`)).toEqual(MP3);
    expect(media.events.at(-1)).toMatchObject({ type: "file_presented", mediaType: "audio/mpeg" });
  });
});

test("through the SDK a picture is asked for, shown in the chat and counted in the session's spending", async () => {
  const fakes = await startMediaFakes();
  const world = await startToolWorld({}, fakes.env);
  world.writeConfig({ ...world.config, providers: { ...world.config.providers, ...fakes.providers } });
  const { host, session } = await world.open({}, { permissionMode: "acceptEdits" });
  const { dialogs, events } = await world.turn(session, invoke("media", "generate_image", { prompt: "A fox" }));
  expect(dialogs).toMatchObject([{ toolName: "media.generate_image", input: { prompt: "A fox" } }]);
  const [{ sessionId, fileId }] = ofType(events, "file_presented");
  expect((await host.tools.presented.read(sessionId, fileId)).bytes).toEqual(PNG);
  expect(ofType(events, "result")[0].costUsd).toBeGreaterThan(0.1205);
});

describe("money", () => {
  test("nothing is sent if a file may not or cannot be read or written", async () => {
    const media = await start();
    writeFiles(media.home, { "key.png": "secret" });
    writeFiles(media.project, { "long.mp3": "" });
    truncateSync(join(media.project, "long.mp3"), 26 * 2 ** 20);
    expect(await media.fails("edit_image", { prompt: "x", images: ["../data/key.png"] })).toContain("closed");
    expect(await media.fails("transcribe", { audio: "long.mp3" })).toContain("25 MB");
    expect(await media.fails("transcribe", { audio: "in.png" })).toContain("Convert it");
    for (const path of ["in.png/x", "x".repeat(300)]) {
      expect(await media.fails("speak", { text: "x", path })).toContain("Cannot write");
    }
    media.user.allows = ({ toolName }) => toolName !== "Write";
    expect(await media.fails("speak", { text: "x" })).toBe("The user said no.");
    expect(media.received).toEqual([]);
    expect(await media.ledger()).toEqual([]);
  });

  test.for([
    ["a timeout", "silence"],
    ["a dropped connection", "reset"],
    ["a server error", { status: 500 }],
    ["a page in place of audio", { headers: { "content-type": "text/html" }, body: "<p>Sign in" }],
  ] as const)("after %s a request is not sent again unless asked, even after a restart", async ([, fault]) => {
    const first = await start({ openai: { ...TWO_KEYS, ...(fault === "silence" && { idleTimeout: 2 }) } });
    first.next.push(fault);
    expect(await first.fails("speak", { text: "Hi" })).toContain("may have been charged");
    await first.close();
    const media = await first.restart();
    expect(await media.fails("speak", { text: "Hi", path: "other" })).toContain("outcome is unknown");
    await expect.poll(() => first.received).toHaveLength(1);
    expect(await media.ledger()).toMatchObject([{ costUsd: null, error: expect.any(String) }]);
    media.core.config.edit([{ path: ["providers", "openai", "idleTimeout"] }]);
    await media.call("speak", { text: "Hi", again: true });
    expect(await media.call("speak", { text: "Hi" })).toMatch(/already made \S+hi\.mp3/);
    expect(first.received).toHaveLength(2);
  });

  test("a request in flight is on record, and of two at once one is sent", async () => {
    const media = await start();
    media.next.push("silence");
    const stop = new AbortController();
    const twins = [1, 2].map(() => media.fails("speak", { text: "Hi" }, stop.signal));
    expect(await Promise.race(twins)).toContain("Not sent");
    await expect.poll(() => media.received).toHaveLength(1);
    stop.abort();
    await Promise.all(twins);
    expect(await media.fails("speak", { text: "Hi" })).toContain("outcome is unknown");
    expect(media.received).toHaveLength(1);
  });

  test("a request that was refused, or never left, costs nothing and can be sent again", async () => {
    const gone = await serve(() => {});
    gone.close();
    const media = await start({ elevenlabs: { baseUrl: gone.url } });
    for (const _ of [1, 2]) {
      expect(await media.fails("speak", { text: "Hi", voice: "nobody" })).toMatch(/HTTP 400.*voice/s);
      expect(await media.fails("generate_sound", { prompt: "Hi" })).toMatch(/ECONNREFUSED[^\n]*$/);
    }
    expect((await media.ledger()).map(({ costUsd }) => costUsd)).toEqual([0, 0, 0, 0]);
    expect(readdirSync(join(media.project, "media"))).toEqual([]);
  });

  test("a refusal inside a 200, and a failed video, are errors with their reason", async () => {
    const media = await start();
    media.next.push({ body: { promptFeedback: { blockReason: "PROHIBITED_CONTENT" } } });
    expect(await media.fails("generate_image", { prompt: "x", model: "gemini-3-pro-image" })).toContain("PROHIBITED");
    await media.call("generate_video", { prompt: "x" });
    media.next.push({ body: { done: true, error: { message: `Not for ${KEYS[0]}` } } });
    expect(await media.fails("get_video")).toContain("made no video: Not for [redacted]");
  });

  test("caps stop media, and refuse a model whose cost could not be counted", async () => {
    const mediaModels = { music_v1: { kind: "music", price: { second: 0.01 } } };
    const media = await start({ elevenlabs: { mediaModels } }, { caps: { sessionUsd: 0.2 } });
    expect(await media.fails("speak", { text: "Hi" })).toContain("has no known price");
    expect(await media.fails("generate_music", { prompt: "Jazz" })).toContain("give seconds");
    await media.call("generate_music", { prompt: "Jazz", seconds: 10 });
    await media.call("generate_image", { prompt: "One" });
    expect(await media.fails("generate_image", { prompt: "Two" })).toContain("cap of $0.20 is reached: $0.2205");
    expect(media.received).toHaveLength(2);
  });

  onBothDatabases((place) => {
    test("a job is stored once, and goes with its session", async (context) => {
      const { sessions, mediaJobs } = await open(await place(context));
      await sessions.create({ session: newSession("s"), events: [] });
      const job = { jobId: "a-1", at: 1, model: "p/m" };
      expect((await Promise.all([mediaJobs.add("s", job), mediaJobs.add("s", job)])).sort()).toEqual([false, true]);
      await mediaJobs.update("s", { ...job, file: "x" });
      expect(await mediaJobs.list("s")).toEqual([{ ...job, file: "x" }]);
      await sessions.delete("s");
      expect(await mediaJobs.list("s")).toEqual([]);
    });
  });
});

describe("keys", () => {
  test("a limited key rests while the other works, and still serves conversations", async () => {
    const media = await start({ openai: TWO_KEYS });
    media.next.push({ status: 429, headers: { "retry-after": "600" }, body: { error: { message: "Rate limit" } } });
    for (const text of ["One", "Two", "Three"]) await media.call("speak", { text });
    expect(media.received.map(({ key }) => KEYS.indexOf(key ?? ""))).toEqual([0, 1, 1, 1]);
    expect((await media.ledger())[0]).toMatchObject({ attempts: 2, keyLabel: "key-1", retries: [{ waitMs: 0 }] });
    const health = await media.core.keyPool.health(media.core.providers.provider("openai"));
    expect(health).toMatchObject([{ condition: "healthy" }, { condition: "healthy" }]);
  });

  test("a rejected key is named by its label, in the error and in the ledger", async () => {
    const media = await start({ openai: { apiKey: undefined, keys: [{ key: "made-up-wrong-key", label: "old" }] } });
    const told = await media.fails("speak", { text: "Hi" });
    expect(told).toContain("(HTTP 401, key old): Incorrect API key provided: [redacted]");
    const stored = [await media.ledger(), await media.core.store.keys.list()];
    expect(JSON.stringify([told, stored])).not.toContain("made-up-wrong-key");
  });

  test("a link gets no key, a redirected request is not followed, and a link to this machine is refused", async () => {
    const media = await start();
    media.next.push({ body: { data: [{ url: "http://storage.test/picture" }] } });
    await media.call("generate_image", { prompt: "Linked" });
    expect(media.saved("media/linked.png")).toEqual(PNG);
    media.next.push({ status: 307, headers: { location: "http://storage.test/elsewhere" } });
    expect(await media.fails("generate_image", { prompt: "Moved" })).toContain("HTTP 307");
    expect(media.storageHeaders).toHaveLength(1);
    expect(media.storageHeaders[0]).not.toHaveProperty("authorization");

    const local = await serve((_request, response) => void response.end(PNG));
    onTestFinished(local.close);
    media.next.push({ body: { data: [{ url: local.url }] } });
    expect(await media.fails("generate_image", { prompt: "Local" })).toContain("not on the public web");
    expect(existsSync(join(media.project, "media/local.png"))).toBe(false);
  });
});

test("a remembered rule allows a paid call again only with the same model and at no higher price", async () => {
  const fakes = await startMediaFakes();
  const world = await startToolWorld({}, fakes.env);
  world.writeConfig({ ...world.config, providers: { ...world.config.providers, ...fakes.providers } });
  const onPermission = () => ({ behavior: "allow", remember: true });
  const { session } = await world.open({ onPermission }, { engine: "light", permissionMode: "acceptEdits" });
  const image = (input: object) => invoke("media", "generate_image", input);
  const { dialogs } = await world.turn(
    session,
    image({ prompt: "A cat", quality: "low" }),
    image({ prompt: "A dog", quality: "low" }),
    image({ prompt: "A cat", quality: "high" }),
    image({ prompt: "A cat", model: "gemini/gemini-3-pro-image" }),
    ...["Hi", "Bye", "Long ".repeat(500)].map((text) => invoke("media", "speak", { text, model: "tts-1" })),
  );
  expect(dialogs.map(({ rule }) => rule.subject)).toEqual([
    "openai/gpt-image-2, quality low, up to 1000 characters",
    "openai/gpt-image-2, quality high, up to 1000 characters",
    "gemini/gemini-3-pro-image, up to 1000 characters",
    "openai/tts-1, up to 1000 characters",
    "openai/tts-1, up to 3000 characters",
  ]);
});
