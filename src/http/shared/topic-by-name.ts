/** Lets a request reach its topic in one statement, although the name may have moved since the last request. */
import type { Context } from "../../postgres/context.ts";
import { driverCode, isMissingObject } from "../../postgres/database-errors.ts";
import { StaleTopic, withGuard } from "../../postgres/guard.ts";
import { TopicHandle } from "../../postgres/topic-handle.ts";
import type { ResolvedTopic } from "../../postgres/topic-shape.ts";

/** What each name last resolved to. A router's clients may be on different databases, so an entry is only a guess. */
export type TopicCache = Map<string, ResolvedTopic>;

const MAX_CACHED = 2000;
const NO_PRIVILEGE = "42501";

/** Unlike its base class it follows the name, not the id. `use` is for statements that honour a topic's `guard`. */
export class TopicByName extends TopicHandle {
  readonly #context: Context;
  readonly #cache: TopicCache;
  readonly #key: string;

  constructor(context: Context, name: string, cache: TopicCache) {
    super(context, name);
    this.#context = context;
    this.#cache = cache;
    this.#key = `${context.schema} ${name}`;
  }

  /** In a transaction there is none, because a wrong guess would abort it. */
  get cached(): ResolvedTopic | undefined {
    return this.#context.capabilities.inTransaction ? undefined : this.#cache.get(this.#key);
  }

  override async use<Result>(work: (topic: ResolvedTopic) => Promise<Result>): Promise<Result> {
    const { cached } = this;
    try {
      if (cached) return await work(cached);
    } catch (error) {
      if (!(error instanceof StaleTopic || isMissingObject(error) || driverCode(error) === NO_PRIVILEGE)) throw error;
    }
    return await this.useFresh(work);
  }

  /** Looks the name up first. */
  async useFresh<Result>(work: (topic: ResolvedTopic) => Promise<Result>): Promise<Result> {
    let found = false;
    try {
      return await new TopicHandle(this.#context, this.name).use((topic) => {
        found = true;
        this.#cache.set(this.#key, withGuard(topic));
        if (this.#cache.size > MAX_CACHED) this.#cache.delete(this.#cache.keys().next().value!);
        return work(topic);
      });
    } finally {
      if (!found) this.#cache.delete(this.#key);
    }
  }
}
