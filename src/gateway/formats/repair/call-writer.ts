import { isDeepStrictEqual } from "node:util";
import type { JsonObject } from "../../../contracts/json.ts";
import type { FaultKind } from "../../../contracts/repairs.ts";
import type { Target } from "../conversation/target.ts";
import type { MessageWriter } from "../reply/message-writer.ts";
import { argumentsAsMeant, asSchema } from "./arguments.ts";
import type { CallSink, PendingCall } from "./call-queue.ts";
import type { OfferedTools } from "./offered-tools.ts";
import { withoutPlaceholders } from "./placeholders.ts";

/** Written out again, such a number would lose digits. */
const LONG_NUMBER = /[:,[]\s*-?\d{16}/;

/** Fits each whole call to the tool that it means, and writes it. */
export class CallWriter implements CallSink {
  readonly repaired: CallSink["repaired"];
  readonly #writer: MessageWriter;
  readonly #tools: OfferedTools;
  readonly #target: Target;
  #last: { name: string; input: JsonObject } | undefined;

  constructor(
    writer: MessageWriter,
    tools: OfferedTools,
    target: Target,
    repaired: (kind: FaultKind, sent: string) => void,
  ) {
    this.#writer = writer;
    this.#tools = tools;
    this.#target = target;
    this.repaired = repaired;
  }

  needsArguments(name: string): boolean {
    return Boolean(asSchema(this.#tools.find(name)?.input_schema).required?.length);
  }

  /** A name that fits no tool goes on as it is, and the client tells the model. */
  release(
    call: Omit<PendingCall, "arguments">,
    given: JsonObject,
    json = JSON.stringify(given),
    fromText = false,
  ): void {
    const { toolNames, model } = this.#target;
    const inner = this.#tools.unwrap(call.name, given);
    if (inner) {
      this.release({ ...call, name: inner.name }, inner.input, undefined, fromText);
      return;
    }
    const tool = this.#tools.find(call.name);
    const written = toolNames.toClient(call.name);
    const name = tool?.name ?? written;
    const schema = asSchema(tool?.input_schema);
    const input = LONG_NUMBER.test(json)
      ? given
      : withoutPlaceholders(name, argumentsAsMeant(given, schema), schema.required);
    const isSound = isDeepStrictEqual(input, given);
    if (!fromText && name !== written) this.repaired("tool_name", call.name);
    if (!fromText && !isSound) this.repaired("loose_arguments", json);
    // Claude is not known to stutter, so its repeat is meant, as for a key that is pressed twice.
    const isRepeat = !model.claude && isDeepStrictEqual(this.#last, { name, input });
    this.#last = { name, input };
    if (isRepeat) this.repaired("duplicate_call", `${call.name} ${json}`);
    else this.#writer.call({ ...call, name }, isSound ? json : JSON.stringify(input));
  }
}
