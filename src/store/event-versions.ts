import type { JsonObject } from "../contracts/json.ts";
import { MIGRATIONS } from "./migrations/index.ts";

const UPGRADES = MIGRATIONS.flatMap(({ upgradeEvent }) => upgradeEvent ?? []);

/** The version of the shapes of events and dialogs, which is also that of an export. */
export const EVENT_VERSION = UPGRADES.length + 1;

export function upgradeEvent(event: JsonObject, fromVersion: number): JsonObject {
  return UPGRADES.slice(fromVersion - 1).reduce((older, upgrade) => upgrade(older), event);
}

/** Each row has its version, and is upgraded as it is read, so that no migration has to rewrite the whole log. */
export function encodeVersioned(value: object): string {
  return JSON.stringify({ ...value, $version: EVENT_VERSION });
}

export function decodeEvent<Event>(text: string): Event {
  const { $version = 1, ...event } = JSON.parse(text);
  return upgradeEvent(event, $version) as Event;
}

/** A dialog, or its resolution, is upgraded as the event that tells of it. */
export function decodeDialog<Part>(text: string): Part {
  const { $version = 1, ...part } = JSON.parse(text);
  const type = "kind" in part ? `${part.kind}_request` : "dialog_resolved";
  const { type: _type, ...upgraded } = upgradeEvent({ ...part, type }, $version);
  return upgraded as Part;
}
