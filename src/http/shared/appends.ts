/** Lets concurrent requests to one topic share a statement. */
import type { ClientInternals } from "../../client-internals.ts";
import { assertFits, type Entry, type ProduceResult, type TopicInfo } from "../../model/entry.ts";
import { PgTopicError } from "../../model/errors.ts";
import { withGuard } from "../../postgres/guard.ts";
import { append } from "../../postgres/store/append.ts";
import type { ResolvedTopic } from "../../postgres/topic-shape.ts";
import { Coalescer } from "../../produce/coalescer.ts";
import { nextTurn } from "../../util/timers.ts";
import { RefCounted } from "./ref-counted.ts";
import { SingleFlight } from "./single-flight.ts";
import type { TopicByName } from "./topic-by-name.ts";

export interface AppendRequest {
  handle: TopicByName;
  entries: Entry[];
  /** Throws if the caller may not write to such a topic. */
  accept(topic: TopicInfo): void;
  /** A remote client's key for its batch. It stands for a whole statement, which the request then has to itself. */
  batchKey?: string | undefined;
  lockWaitMs?: number | undefined;
}

export class Appends {
  readonly #client: ClientInternals;
  readonly #lookups = new SingleFlight<ResolvedTopic>();
  readonly #coalescers = new RefCounted<Coalescer>();

  constructor(client: ClientInternals) {
    this.#client = client;
  }

  async append({ handle, entries, accept, batchKey, lockWaitMs }: AppendRequest): Promise<ProduceResult[]> {
    const alone = (topic: ResolvedTopic): Promise<ProduceResult[]> =>
      append(this.#client.context, topic, entries, { batchKey, lockWaitMs });
    const guess = handle.cached ??
      await this.#lookups.run(handle.name, () => handle.useFresh((topic) => Promise.resolve(withGuard(topic))));
    try {
      accept(guess);
      if (batchKey) return await alone(guess);
      const create = (): Coalescer => this.#coalescer(guess);
      return await this.#coalescers.use(guess.guard!, create, (coalescer) => coalescer.add(entries));
    } catch (error) {
      const { inTransaction } = this.#client.context.capabilities;
      if (inTransaction || (error instanceof PgTopicError && error.retryable)) throw error;
    }
    // Nothing was stored, or the error would be retryable. The cause may be a stale guess, or another request's message.
    return await handle.useFresh((topic) => (accept(topic), alone(topic)));
  }

  #coalescer(topic: ResolvedTopic): Coalescer {
    const { context, lifetime } = this.#client;
    return new Coalescer(lifetime, {
      // Each request arrives in a callback of its own. Those of one turn of the event loop go together.
      describe: () => nextTurn().then(() => topic),
      assertFits,
      retryForMs: context.retryForMs,
      append: (entries, options) => append(context, topic, entries, options),
    });
  }
}
