import type { FormatName } from "../../src/contracts/models.ts";
import type { ProviderDraft } from "../../src/contracts/setup.ts";
import type { Picked } from "./provider-picker.tsx";

export const FORMATS: Partial<Record<FormatName, string>> = {
  "openai-chat": "OpenAI Chat Completions",
  "openai-responses": "OpenAI Responses",
  anthropic: "Anthropic Messages",
  gemini: "Gemini",
};

/** The fields of the form that say where a provider is, and with which key. */
export interface Connection {
  name: string;
  address: string;
  /** Empty: as the address suggests. */
  format: FormatName | "";
  key: string;
  moveCredentials: boolean;
}

export function connectionOf(picked: Picked): Connection {
  const blank = { name: "", address: "", format: "", key: "", moveCredentials: false } as const;
  return typeof picked === "string"
    ? { ...blank, address: picked }
    : { ...blank, address: picked.baseUrl ?? "", format: picked.format };
}

/** A name for an endpoint that no other provider has. */
export function freeName(taken: string[]): string {
  let name = "custom";
  for (let count = 2; taken.includes(name); count++) name = `custom-${count}`;
  return name;
}

/** An address typed without its scheme is taken for https, unless it is this machine's. */
function withScheme(address: string): string {
  if (address.includes("://")) return address;
  return `${/^(localhost|127\.0\.0\.1|\[::1\])(:|\/|$)/i.test(address) ? "http" : "https"}://${address}`;
}

/** Only what the user changed, so that the rest of the config stays as it is written. */
export function draftOf(picked: Picked, fields: Connection, taken: string[]): ProviderDraft {
  const initial = connectionOf(picked);
  const address = fields.address.trim();
  return {
    id: typeof picked === "string" ? fields.name.trim() || freeName(taken) : picked.id,
    baseUrl: typeof picked !== "string" && address === initial.address ? undefined : withScheme(address),
    format: (fields.format !== initial.format && fields.format) || undefined,
    key: fields.key.trim() || undefined,
    moveCredentials: fields.moveCredentials,
  };
}
