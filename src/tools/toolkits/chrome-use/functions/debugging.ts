import { z } from "zod";
import { RoundhouseError } from "../../../../contracts/errors.ts";
import { shorten } from "../../../../contracts/text.ts";
import { startOf } from "../../room.ts";
import { browserFunction, element, pageOf, target } from "../browser-function.ts";
import type { LoggedRequest } from "../tab.ts";
import { excerpt, newest, offset } from "../text.ts";
import { MAX_PIXELS } from "./capturing.ts";

const MAX_BODY_MEGABYTES = 10;
const TEXTUAL = /^text\/|json|xml|javascript|urlencoded|^$/;
const pixels = z.int().min(100).max(MAX_PIXELS);

/** Runs in the page, so that a huge result is cut before it crosses to the host. */
async function resultAsText(
  value: unknown,
  [subject, limit]: readonly [unknown, number],
): Promise<[start: string, length: number]> {
  const result = await (typeof value === "function" ? value(subject) : value);
  const plain = (_key: string, part: { outerHTML?: string } | null): unknown => {
    if (part instanceof Map || part instanceof Set) return [...part];
    return typeof part === "bigint" || part instanceof Error ? String(part) : (part?.outerHTML ?? part);
  };
  const text = typeof result === "string" ? result : (JSON.stringify(result, plain) ?? "undefined");
  return [text.slice(0, limit), text.length];
}

function describeRequest({ id, request, response }: LoggedRequest): string {
  const outcome = response?.status() ?? request.failure()?.errorText ?? "pending";
  return `${id}. ${request.method()} ${shorten(request.url(), 300)} → ${outcome} (${request.resourceType()})`;
}

async function bodyOf({ request, response, finished }: LoggedRequest): Promise<string> {
  if (!response || !finished) return "[No whole body has arrived.]";
  if (!request.url().startsWith("http")) return "[It did not come over the network.]";
  const type = response.headers()["content-type"] ?? "";
  const { responseBodySize: size } = await request.sizes();
  if (!TEXTUAL.test(type) || size > MAX_BODY_MEGABYTES * 2 ** 20) return `[${size} bytes of ${shorten(type, 100)}.]`;
  return response.text().catch(() => "[The browser does not keep this body: it is a redirect's or an earlier page's.]");
}

export const DEBUGGING = [
  browserFunction({
    name: "evaluate",
    description: "Run JavaScript in the page and return the result. A function is called, with the target if given.",
    input: z.object({ script: z.string().min(1), target: target.optional() }),
    async run({ script, target }, call) {
      const subject = target ? await (await element(call, target)).elementHandle() : undefined;
      const frame = (await subject?.ownerFrame()) ?? (await pageOf(call)).mainFrame();
      const value = await frame.evaluateHandle(script);
      try {
        const [text, length] = await value.evaluate(resultAsText, [subject, call.room] as const);
        const start = startOf(text, call.room);
        return start.length < length ? `${start}\n[Cut: there are ${length} characters.]` : start;
      } finally {
        for (const handle of [value, subject]) handle?.dispose().catch(() => {});
      }
    },
  }),
  browserFunction({
    name: "console_messages",
    description: "The tab's console messages and uncaught errors, oldest first.",
    input: z.object({ errors_only: z.boolean().default(false), clear: z.boolean().default(false) }),
    harmless: true,
    despiteDialog: true,
    async run({ errors_only, clear }, { tabs, room }) {
      const { messages } = await tabs.usable();
      const wanted = messages.filter(({ level }) => !errors_only || level === "error");
      if (clear) messages.length = 0;
      const lines = wanted.map(({ level, text }) => `[${level}] ${text}`);
      return newest(lines, room) || "There are none.";
    },
  }),
  browserFunction({
    name: "network_requests",
    description: "The tab's requests, numbered, oldest first.",
    input: z.object({ url_contains: z.string().default("") }),
    harmless: true,
    despiteDialog: true,
    async run({ url_contains }, { tabs, room }) {
      const wanted = (await tabs.usable()).requests.filter(({ request }) => request.url().includes(url_contains));
      return newest(wanted.map(describeRequest), room) || "There are none.";
    },
  }),
  browserFunction({
    name: "network_response",
    description: "What one request sent, and its response's headers and body.",
    input: z.object({ request: z.int().describe("its number"), offset }),
    harmless: true,
    async run(input, { tabs, room }) {
      const logged = (await tabs.usable()).requests.find(({ id }) => id === input.request);
      if (!logged) {
        const remedy = "network_requests lists those that are kept.";
        throw new RoundhouseError("not_found", `This tab has no request ${input.request}`, { remedy });
      }
      const sent = logged.request.postData();
      const head = [
        describeRequest(logged),
        ...(sent ? [`Sent: ${shorten(sent, 2000)}`] : []),
        ...Object.entries(logged.response?.headers() ?? {}).map(([name, value]) => `${name}: ${shorten(value, 200)}`),
      ];
      return excerpt(`${head.join("\n")}\n\n${await bodyOf(logged)}`, input.offset, room);
    },
  }),
  browserFunction({
    name: "emulate",
    description: "Change how the current tab looks to its page. What is left out stays as it is.",
    input: z.object({
      viewport: z.strictObject({ width: pixels, height: pixels }).optional(),
      color_scheme: z.enum(["light", "dark"]).optional(),
      media: z.enum(["screen", "print"]).optional(),
      reduced_motion: z.enum(["reduce", "no-preference"]).optional(),
      touch: z.boolean().optional(),
      offline: z.boolean().optional(),
      user_agent: z.string().optional(),
      timezone: z.string().optional().describe("such as Asia/Tokyo"),
    }),
    harmless: true,
    async run({ viewport, color_scheme, media, reduced_motion, touch, offline, user_agent, timezone }, { tabs }) {
      const tab = await tabs.usable();
      const devtools = await tab.devtools;
      if (timezone !== undefined) await devtools.send("Emulation.setTimezoneOverride", { timezoneId: timezone });
      if (viewport) await tab.page.setViewportSize(viewport);
      // Not through Playwright, whose setting this session would undo at each navigation.
      const wanted = { type: media, "prefers-color-scheme": color_scheme, "prefers-reduced-motion": reduced_motion };
      for (const [name, value] of Object.entries(wanted)) if (value) tab.media.set(name, value);
      const features = [...tab.media].flatMap(([name, value]) => (name === "type" ? [] : { name, value }));
      await devtools.send("Emulation.setEmulatedMedia", { media: tab.media.get("type"), features });
      if (touch !== undefined) await devtools.send("Emulation.setTouchEmulationEnabled", { enabled: touch });
      if (user_agent !== undefined) await devtools.send("Emulation.setUserAgentOverride", { userAgent: user_agent });
      if (offline !== undefined) {
        await devtools.send("Network.enable");
        const unthrottled = { latency: 0, downloadThroughput: -1, uploadThroughput: -1 };
        await devtools.send("Network.emulateNetworkConditions", { ...unthrottled, offline });
      }
      return "Done. A page that reads these only as it loads needs a reload.";
    },
  }),
];
