import { type Handler, policyOf } from "../consume/handler.ts";
import { describeError } from "../model/describe-error.ts";
import { RetryLater } from "../model/handler-errors.ts";
import type { Message } from "../model/message.ts";
import { HarnessError } from "./errors.ts";
import { showMessage } from "./show.ts";

export interface Guards {
  twice: boolean;
  maxDeliveries: number;
  maxNewMessages: number;
}

/** Wraps the handler, to count deliveries and to abort a run that would never end. */
export class DeliveryMonitor {
  calls = 0;
  readonly #stop = new AbortController();
  readonly signal: AbortSignal = this.#stop.signal;
  readonly #options: Guards;
  readonly #highestOldId: number;
  readonly #errors: unknown[];
  readonly #seen = new Map<number, { deliveries: number; succeeded: boolean; error?: unknown }>();
  #newMessages = 0;

  constructor(options: Guards, highestOldId: number, errors: unknown[]) {
    this.#options = options;
    this.#highestOldId = highestOldId;
    this.#errors = errors;
  }

  wrap(handler: Handler): Handler {
    if (typeof handler === "function") {
      const watched: typeof handler = async (message, context) => {
        const result = await this.#call([message], () => handler(message, context));
        if (this.#shouldRedeliver(message)) throw new RetryLater(0);
        return result;
      };
      return Object.assign(watched, { policy: policyOf(handler) });
    }
    return {
      batch: async (messages, context) => {
        const { fail } = context;
        const failed = new Set<number>();
        const failAndRecord: typeof fail = (message, error) => {
          fail(message, error);
          failed.add(message.id);
          this.#recordFailure([message], error);
        };
        const watched = Object.assign(context, { fail: failAndRecord });
        const results = await this.#call(messages, () => handler.batch([...messages], watched));
        for (const message of messages) {
          if (!failed.has(message.id) && this.#shouldRedeliver(message)) fail(message, new RetryLater(0));
        }
        return results;
      },
    };
  }

  async #call(messages: Message[], invoke: () => unknown): Promise<unknown> {
    this.calls++;
    for (const message of messages) this.#count(message);
    // Release the messages without using an attempt, so that the test can inspect them.
    if (this.signal.aborted) throw new RetryLater(0);
    try {
      return await invoke();
    } catch (error) {
      this.#recordFailure(messages, error);
      throw error;
    }
  }

  #count(message: Message): void {
    const { maxDeliveries, maxNewMessages } = this.#options;
    const seen = this.#seen.get(message.id) ?? { deliveries: 0, succeeded: false };
    this.#seen.set(message.id, seen);
    if (seen.deliveries === 0 && message.id > this.#highestOldId && ++this.#newMessages > maxNewMessages) {
      this.#giveUp(
        `more than ${maxNewMessages} messages were produced while it ran. Does the handler produce to its own ` +
          `topic, or a schedule tick faster than its retries end? The latest: ${showMessage(message)}. ` +
          "If the run does end, raise maxNewMessages.",
      );
    }
    // Only a message's own failures count against it, not those of another that shares its batch and key.
    if (seen.deliveries === 0 || "error" in seen) seen.deliveries++;
    if (seen.deliveries > maxDeliveries) {
      this.#giveUp(
        `a message was delivered ${maxDeliveries} times and is due again, so the handler seems to retry it for ever: ` +
          `${showMessage(message)}. It last failed with ${describeError(seen.error).split("\n")[0]}. ` +
          "If the retries do end, raise maxDeliveries.",
        seen.error,
      );
    }
    delete seen.error;
  }

  #recordFailure(messages: { id: number }[], error: unknown): void {
    this.#errors.push(error);
    for (const { id } of messages) this.#seen.get(id)!.error = error;
  }

  /** The redelivery goes through the database, and uses no attempt. A transactional handler is rolled back. */
  #shouldRedeliver({ id }: Message): boolean {
    const seen = this.#seen.get(id)!;
    if (!this.#options.twice || seen.succeeded) return false;
    return seen.succeeded = true;
  }

  #giveUp(reason: string, cause?: unknown): void {
    this.#stop.abort(new HarnessError(`runUntilIdle gave up: ${reason}`, cause === undefined ? {} : { cause }));
  }
}
