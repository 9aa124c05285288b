import type { Price } from "../../contracts/config.ts";
import type { JsonObject } from "../../contracts/json.ts";
import type { Retirement } from "../../contracts/providers.ts";
import type { ModelTraits } from "../model-traits.ts";

/** What a server says of one of its models. */
export interface ServerModel extends ModelTraits {
  price?: Price;
  retirement?: Retirement;
}

/** One server, asked for JSON. A path that it does not have gives undefined. */
export interface ServerAccess {
  /** Relative to the root, which is the base URL without `/v1`. With a body, it is a POST. */
  ask(path: string, body?: JsonObject): Promise<unknown>;
  /** A POST that makes the server load a model, and may take minutes. Absent where nothing is to be loaded. */
  load?(path: string, body: JsonObject): Promise<unknown>;
  /** A vendor runs it, not the user. */
  hosted: boolean;
}

export type Probe = (server: ServerAccess, model: string) => Promise<ServerModel | undefined>;
