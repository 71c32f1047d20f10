import type { Unlisten } from "../../model/database.ts";
import { describeError } from "../../model/describe-error.ts";
import type { Unsubscribe, WakeReason } from "../../model/store.ts";
import { after, backoffMs, within } from "../../util/timers.ts";
import type { Context } from "../context.ts";
import { QuietPeriod } from "./quiet-period.ts";

/** The longest that a stop waits for `UNLISTEN`, because the server may be down. */
const UNLISTEN_MS = 1000;

interface Subscriber {
  groupId: number | undefined;
  wake(reason: WakeReason): void;
  onSettled: (() => void) | undefined;
}

interface Listened {
  subscribers: Set<Subscriber>;
  quiet: QuietPeriod;
}

/**
 * One `LISTEN` for all of a client's waiting consumers, for as long as there are any. It only cuts latency: they also
 * poll.
 */
export class Wakeups {
  readonly #context: Context;
  readonly #topics = new Map<number, Listened>();
  #stop: (() => Promise<void>) | undefined;

  constructor(context: Context) {
    this.#context = context;
  }

  /**
   * Calls `wake` when the topic may have something new, until the returned function is called. `onSettled`
   * hears that the group may have finished a message, which is announced only while its cursor is awaited.
   */
  subscribe(
    topicId: number,
    wake: (reason: WakeReason) => void,
    groupId?: number,
    onSettled?: () => void,
  ): Unsubscribe {
    const { capabilities, notify } = this.#context;
    if (!notify || !capabilities.listen) return () => Promise.resolve();
    const known = this.#topics.get(topicId);
    const { subscribers, quiet } = known ?? this.#add(topicId);
    const subscriber = { groupId, wake, onSettled };
    subscribers.add(subscriber);
    // The caller has missed any notification between its last poll and this call.
    if (known) wake("room");
    else if (this.#stop) quiet.follow("room");
    this.#stop ??= this.#listen();
    return async () => {
      if (!subscribers.delete(subscriber) || subscribers.size > 0) return;
      quiet.close();
      this.#topics.delete(topicId);
      if (this.#topics.size > 0) return;
      const stop = this.#stop;
      this.#stop = undefined;
      await stop?.();
    };
  }

  #add(topicId: number): Listened {
    const subscribers = new Set<Subscriber>();
    const quiet = new QuietPeriod(this.#context, topicId, (reason) => subscribers.forEach(({ wake }) => wake(reason)));
    this.#topics.set(topicId, { subscribers, quiet });
    return { subscribers, quiet };
  }

  /** The payload is a topic's id, alone or followed by `change` or `quiet`, or by another word and a group's id. */
  #onNotify(payload: string): void {
    const [topicId, kind = "message", forGroup] = payload.split(" ");
    const topic = this.#topics.get(Number(topicId));
    if (kind === "quiet") return topic?.quiet.follow("message");
    for (const { groupId, wake, onSettled } of topic?.subscribers ?? []) {
      if (kind === "message" || kind === "change") wake(kind);
      else if (forGroup !== `${groupId}`) continue;
      else if (kind === "room" || kind === "cancel") wake(kind);
      else if (kind === "settled") onSettled?.();
    }
  }

  #listen(): () => Promise<void> {
    const { database, names, log } = this.#context;
    const wakeAll = (): void => this.#topics.forEach(({ quiet }) => quiet.follow("room"));
    let stopped = false;
    let cancelRetry: (() => void) | undefined;
    let listening: Promise<Unlisten | undefined>;

    const attempt = async (tries: number): Promise<Unlisten | undefined> => {
      try {
        const unlisten = await database.listen!(names.channel, (payload) => this.#onNotify(payload), wakeAll);
        wakeAll();
        return unlisten;
      } catch (error) {
        if (tries === 0) log("info", "Cannot LISTEN, so consumers only poll", { error: describeError(error) });
        if (!stopped) cancelRetry = after(backoffMs(tries, 1000, 60_000), () => listening = attempt(tries + 1));
        return undefined;
      }
    };
    listening = attempt(0);

    return () => {
      stopped = true;
      cancelRetry?.();
      return within(UNLISTEN_MS, listening.then((unlisten) => unlisten?.()).catch(() => {}), () => {});
    };
  }
}
