import type { KeyPool } from "../../../providers/key-pool.ts";
import type { Store } from "../../../store/store.ts";
import type { ToolServices } from "../../services.ts";

export interface MediaServices extends Pick<ToolServices, "config" | "providers" | "upstream" | "logger"> {
  keyPool: KeyPool;
  store: Pick<Store, "ledger" | "requestBodies" | "mediaJobs">;
}
