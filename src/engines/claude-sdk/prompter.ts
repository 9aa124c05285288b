import type { UserMessage } from "../../contracts/sessions.ts";
import type { ResolvedModel } from "../../providers/resolved.ts";
import type { AttachmentLimits } from "../attachments.ts";
import type { TurnInput } from "../engine.ts";
import { asContext, type Prompt, promptId, recapPrompt, toPrompt } from "./prompts.ts";
import type { Mirror } from "./transcript/mirror.ts";

/** Works out what a turn must tell the SDK: its message, after whatever the transcript lacks of the chat before. */
export class Prompter {
  readonly #limits: AttachmentLimits;
  readonly #recap: Prompt | undefined;

  /** `recap`: the chat so far, for a conversation that starts without its transcript. */
  constructor(
    private readonly mirror: Mirror,
    { pdf, contextWindow }: ResolvedModel,
    recap: string,
  ) {
    this.#recap = recap ? recapPrompt(recap) : undefined;
    // A byte for each token of the window is about a quarter of it.
    this.#limits = { pdf, maxInlineBytes: contextWindow, save: (name, bytes) => mirror.saveAttachment(name, bytes) };
  }

  async promptsFor({ message, unconfirmed }: TurnInput): Promise<{ context: Prompt[]; prompt: Prompt }> {
    const context = this.#recap && !this.mirror.holdsPrompt(this.#recap.uuid) ? [this.#recap] : [];
    for (const earlier of unconfirmed.filter((each) => this.#isMissing(each))) {
      context.push(asContext(await toPrompt(earlier, this.#limits), promptId(earlier.messageId, "again")));
    }
    return { context, prompt: await toPrompt(message, this.#limits) };
  }

  #isMissing({ messageId }: UserMessage): boolean {
    return !(["first", "again"] as const).some((giving) => this.mirror.holdsPrompt(promptId(messageId, giving)));
  }
}
