import type { Logger } from "../contracts/logger.ts";
import type { Dialogs } from "../sessions/dialogs/dialogs.ts";
import type { Trust } from "../sessions/folders.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { RuleTable } from "../store/store.ts";

/** What the API needs of a host. */
export interface ApiServices {
  readonly sessions: Sessions;
  readonly dialogs: Dialogs;
  /** The remembered "always" answers. */
  readonly rules: RuleTable;
  readonly trust: Trust;
  readonly logger: Logger;
}
