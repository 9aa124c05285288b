import type { JsonObject } from "../../contracts/json.ts";
import type { ResolvedModel } from "../../providers/resolved.ts";
import { type Ask, type Block, type Reply, RequestFailed } from "./ask.ts";
import { modelSetting, providerSetting, remedyFor } from "./remedies.ts";

export interface Finding {
  name: string;
  /** `fail` breaks sessions. `warn` is a lack that they can live with. */
  status: "pass" | "warn" | "fail" | "skip";
  detail: string;
  remedy?: string;
}

type Outcome = Omit<Finding, "name">;

/** Green on the left and yellow on the right, 128 pixels square. */
const PICTURE =
  "iVBORw0KGgoAAAANSUhEUgAAAIAAAACAAQMAAAD58POIAAAABlBMVEUAoAD//wD4/O/GAAAAIUlEQVR42mNggIL/UMAwKjAqMCowKjAqMCowKjAqQFsBABWg/C7iMlG+AAAAAElFTkSuQmCC";
const CODE_WORD = "marmalade";
const READ_FILE = {
  name: "read_file",
  description: "Returns the text of a file.",
  input_schema: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
};
/** As the agent asks for it. */
const REASONING = { thinking: { type: "adaptive" }, output_config: { effort: "medium" } };
/** About 5,000 tokens, since some models cache nothing under 4,096. */
const LONG_PROMPT = Array.from(
  { length: 420 },
  (_, line) => `Line ${line} only makes this prompt long enough to cache.`,
);

/** Finds out what a model does, one finding at a time. Probes that can share a request do. */
export async function* probe(ask: Ask, model: ResolvedModel): AsyncGenerator<Finding> {
  const attempt = (fields: JsonObject): Promise<Reply | RequestFailed> =>
    ask(fields).catch((error) => (error instanceof RequestFailed ? error : Promise.reject(error)));
  const failed = (error: RequestFailed, usual?: string): Outcome => ({
    status: "fail",
    detail: error.message,
    remedy: remedyFor(error, model, usual),
  });

  const counted = await attempt({ messages: [user("Count from 1 to 30, on one line, and say nothing else.")] });
  const reached = !(counted instanceof RequestFailed) || counted.status === 200;
  if (!reached) {
    yield { name: "auth", ...failed(counted) };
    for (const name of ["streaming", "tools", "reasoning replay", "parallel tools", "images", "caching"]) {
      yield { name, ...skip("the first request failed") };
    }
    return;
  }
  yield { name: "auth", ...pass(model.provider.keys.length > 0 ? "the key is accepted" : "no key is needed") };
  yield { name: "streaming", ...(counted instanceof RequestFailed ? failed(counted) : judgeStreaming(counted)) };
}
