import { hasErrorCode, RoundhouseError } from "../contracts/errors.ts";
import type { StoredEvent } from "../contracts/events.ts";
import type { Delivery, Errand } from "../store/assistant/assistant-store.ts";
import { audienceOf, isCutOff, standingOf } from "./family.ts";
import { type Outcome, outcomeOf, reportOf } from "./outcome.ts";
import type { AssistantParts } from "./parts.ts";
import { stopAll } from "./stopping.ts";

/** A refusal of the message itself, as opposed to trouble that will pass. */
export function isRefusal(error: unknown): error is RoundhouseError {
  return error instanceof RoundhouseError && !hasErrorCode(error, "storage") && !hasErrorCode(error, "closed");
}

/**
 * Sends messages whose results someone is owed, and passes those results on. Every step is safe to repeat, so any
 * process may take up what another has left.
 */
export class Errands {
  constructor(private readonly parts: AssistantParts) {}

  /** False, with nothing done, where the store's `add` is. Throws if the session refuses the message. */
  async run(errand: Errand, known?: string[]): Promise<boolean> {
    const { errands } = this.parts.store;
    if (!(await errands.add(errand, known))) return false;
    await this.#send(errand).catch(async (error: unknown) => {
      if (isRefusal(error) && !(await errands.close(errand.messageId, {}))) return;
      throw error;
    });
    return true;
  }

  /** A turn that background work has started answers no message, and its result is owed all the same. */
  async adopt(event: StoredEvent): Promise<void> {
    if (event.type !== "turn_started" || event.cause !== "background") return;
    const { store } = this.parts;
    const { sessionId, turnId: messageId } = event;
    const session = await store.sessions.get(sessionId);
    if (!session || !(await standingOf(store, session))) return;
    await store.errands.add({ messageId, sessionId, text: "", replyTo: await audienceOf(store, session) });
  }

  /** Undefined while it is under way. One that was stored and never sent is sent now. */
  async outcome(errand: Errand): Promise<Outcome | undefined> {
    const { store } = this.parts;
    const turn = await store.turns.get(errand.sessionId, errand.messageId);
    if (turn) return outcomeOf(store, turn);
    try {
      await this.#send(errand);
      return undefined;
    } catch (error) {
      if (!isRefusal(error)) throw error;
      return { outcome: "failed", text: error.code === "not_found" ? "The session was deleted." : error.message };
    }
  }

  /** Passes on the results that have come in. True while some are still owed. */
  async settle(): Promise<boolean> {
    const { store, logger } = this.parts;
    const open = await store.errands.list();
    for (const errand of open) {
      await this.#settle(errand).catch((err: unknown) =>
        logger.warn({ err, sessionId: errand.sessionId }, "a result could not be passed on"),
      );
    }
    return open.length > 0;
  }

  async #send({ sessionId, messageId, text }: Errand): Promise<void> {
    await (await this.parts.sessions.get(sessionId)).send(text, { messageId, origin: "remote" }).accepted;
  }

  async #settle(errand: Errand): Promise<void> {
    const { store } = this.parts;
    const session = await store.sessions.get(errand.sessionId);
    if (session && (await isCutOff(store, session))) {
      // A message that was stored and never sent must not go out either.
      await store.errands.close(errand.messageId, {});
      return stopAll(this.parts, session.sessionId);
    }
    const outcome = await this.outcome(errand);
    const delivery = outcome && (await this.#deliveryOf(errand, outcome));
    if (!delivery || !(await store.errands.close(errand.messageId, delivery))) return;
    if (delivery.errand) await this.outcome(delivery.errand);
  }

  /** Undefined where it must wait. */
  async #deliveryOf({ messageId, sessionId, replyTo }: Errand, outcome: Outcome): Promise<Delivery | undefined> {
    const { store } = this.parts;
    const { sessions } = store;
    const text = outcome.text.trim() || "The turn ended without a reply.";
    const about = await sessions.get(sessionId);
    const notification = (heading?: string | null): Delivery => ({
      notification: { sessionId: about ? sessionId : null, text: heading ? `${heading}\n${text}` : text },
    });
    if (replyTo.kind === "channel") return { message: { channel: replyTo.channel, userId: replyTo.userId, text } };
    if (replyTo.kind === "user")
      return replyTo.quiet && outcome.outcome === "completed" ? {} : notification(replyTo.heading);
    const parent = await sessions.get(replyTo.sessionId);
    if (!parent) return {};
    // One that is at work may yet collect the result by itself.
    if (parent.status !== "idle") return undefined;
    // A message would bring back what the user has put away.
    if (parent.archived) return notification(about?.title);
    return {
      errand: {
        messageId: `${messageId}+`,
        sessionId: parent.sessionId,
        text: `[A report, not a message from the user] ${reportOf(sessionId, outcome)}`,
        replyTo: await audienceOf(store, parent),
      },
    };
  }
}
