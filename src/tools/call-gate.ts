import type { PermissionQuery, ToolCall } from "../contracts/dialogs.ts";
import { RoundhouseError } from "../contracts/errors.ts";
import type { SessionContext } from "../contracts/session-context.ts";
import type { ToolInvocation } from "./provider.ts";

type Step = Omit<ToolCall, "toolUseId">;

/** Asks for permissions from inside one of the model's calls, so that the call can be made again after a restart. */
export class CallGate {
  readonly #context: Pick<SessionContext, "authorize">;
  readonly #invocation: ToolInvocation;
  readonly #call: Step;
  readonly #allowed: Step[] = [];

  constructor(context: Pick<SessionContext, "authorize">, invocation: ToolInvocation, call: Step) {
    this.#context = context;
    this.#invocation = invocation;
    this.#call = call;
  }

  /** Throws `forbidden` unless the step is allowed. */
  async require(
    toolName: string,
    input: Step["input"],
    about: Pick<PermissionQuery, "reason" | "scope" | "serverId" | "forced"> = {},
  ): Promise<void> {
    const { toolUseId, signal, via = this.#call } = this.#invocation;
    // As it will read when it comes back from the store.
    const step: Step = JSON.parse(JSON.stringify({ toolName, input }));
    const query = { ...step, ...about, toolUseId, via: { ...via, allowed: [...this.#allowed] } };
    const decision = await this.#context.authorize(query, signal);
    if (!decision.allowed) throw new RoundhouseError("forbidden", decision.message);
    this.#allowed.push(step);
  }
}
