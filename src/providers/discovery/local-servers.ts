import { z } from "zod";
import { lenient, tokenCount } from "./listing.ts";
import type { Probe, ServerAccess } from "./probe.ts";

const llamaPropsSchema = z.object({
  default_generation_settings: z.object({ n_ctx: tokenCount }),
  modalities: lenient(z.object({ vision: z.boolean() })),
});

/** `n_ctx` is what one slot has, which is what one request may use. A server in router mode needs the model's name. */
export const probeLlamaCpp: Probe = async (server, model) => {
  const { data } = llamaPropsSchema.safeParse(await server.ask(`/props?${new URLSearchParams({ model })}`));
  return data && { contextWindow: data.default_generation_settings.n_ctx, vision: data.modalities?.vision };
};

const lmStudioListSchema = z.object({
  data: z.array(z.object({ id: z.string(), type: lenient(z.string()), loaded_context_length: tokenCount })),
});

/** A model that is not loaded has no window yet: its maximum is far above what LM Studio loads it with. */
export const probeLmStudio: Probe = async (server, model) => {
  const { data } = lmStudioListSchema.safeParse(await server.ask("/api/v0/models"));
  const entry = data?.data.find(({ id }) => id === model);
  return entry && { contextWindow: entry.loaded_context_length, vision: entry.type === "vlm" };
};

const ollamaRunningSchema = z.object({ models: z.array(z.object({ name: z.string(), context_length: tokenCount })) });
const ollamaModelSchema = z.object({
  parameters: lenient(z.string()),
  capabilities: lenient(z.array(z.string())),
  remote_host: lenient(z.string()),
  model_info: z.record(z.string(), z.unknown()),
});

/** Ollama silently cuts a prompt to the context that it loaded the model with, whatever the model was trained for. */
export const probeOllama: Probe = async (server, model) => {
  const running = server.hosted ? new Map<string, number>() : await loadedContexts(server);
  if (!running) return undefined;
  const name = withTag(model);
  const { data: shown } = ollamaModelSchema.safeParse(await server.ask("/api/show", { model }));
  const trained = tokenCount.parse(
    Object.entries(shown?.model_info ?? {}).find(([field]) => /^[^.]+\.context_length$/.test(field))?.[1],
  );
  const pinned = tokenCount.parse(Number(/^num_ctx\s+(\d+)/m.exec(shown?.parameters ?? "")?.[1]));
  const hosted = shown?.remote_host !== undefined || /[:-]cloud$/.test(name) || server.hosted;
  let contextWindow = hosted ? trained : (running.get(name) ?? (pinned && Math.min(pinned, trained ?? pinned)));
  if (contextWindow === undefined && shown && !hosted && server.load) {
    await server.load("/api/generate", { model, stream: false });
    contextWindow = (await loadedContexts(server))?.get(name);
  }
  const { capabilities } = shown ?? {};
  const reasoning = capabilities?.includes("thinking");
  // It refuses an effort for a model that does not think.
  const quirks = reasoning ? ({ reasoningControl: "reasoning_effort" } as const) : undefined;
  return { contextWindow, vision: capabilities?.includes("vision"), reasoning, quirks };
};

async function loadedContexts(server: ServerAccess): Promise<Map<string, number | undefined> | undefined> {
  const { data } = ollamaRunningSchema.safeParse(await server.ask("/api/ps"));
  return data && new Map(data.models.map(({ name, context_length }) => [withTag(name), context_length]));
}

function withTag(model: string): string {
  return (/:[^/]+$/.test(model) ? model : `${model}:latest`).toLowerCase();
}
