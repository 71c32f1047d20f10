/** Waits for a group to finish a message. All of a client's waiters on one group share their statements. */
import { check, checkName } from "../model/check.ts";
import { PgTopicError } from "../model/errors.ts";
import { closedError, type Lifetime } from "../model/lifetime.ts";
import { isFinal, type Outcome, type WaitOptions, waitOptions } from "../model/outcome.ts";
import type { Unsubscribe } from "../model/store.ts";
import { type MessageEvidence, selectEvidence } from "./evidence.ts";
import { toOutcome } from "./outcome.ts";
import type { Context } from "../postgres/context.ts";
import { roundTrip } from "../postgres/retry.ts";
import { execute, millis } from "../postgres/sql.ts";
import { groupNotFound } from "../postgres/store/cursor.ts";
import type { Wakeups } from "../postgres/store/wakeups.ts";
import { TopicHandle } from "../postgres/topic-handle.ts";
import type { ResolvedTopic } from "../postgres/topic-shape.ts";
import { integer } from "../util/checks.ts";
import { perRequest } from "../util/per-request.ts";
import { quote } from "../util/text.ts";
import { Alarm, backoffMs, onAbort, performance, sleep } from "../util/timers.ts";

/** What the library's own callers add to a user's options. */
export interface WaitScope {
  /** A message of any other tenant is not found. */
  tenants?: readonly string[] | undefined;
  /** The group is known to be right, so its messages are pending until a worker creates it. */
  expectsGroup?: boolean;
}

export type WaitFor = (
  topic: string,
  group: string,
  id: number,
  options?: WaitOptions,
  scope?: WaitScope,
) => Promise<Outcome>;

interface Host {
  context: Context;
  lifetime: Lifetime;
  wakeups: Wakeups;
}

interface Waiter extends WaitScope {
  id: number;
  startedAt: number;
  deadline: number;
  isNew: boolean;
  resolve(outcome: Outcome): void;
  reject(error: unknown): void;
}

/** Where notifications come, this is only a backstop. */
const LISTENING_POLL_MS = 1000;
const POLL_MS = 250;
/** How long a group notifies after it was asked to. It is asked again when a third of that has passed. */
const AWAITED_MS = 10_000;
/** A caller that waits for one message after another keeps its `LISTEN`, which holds a process open this long. */
const LINGER_MS = 100;
/** A group that is busy with other messages is asked no more often than this. */
const MAX_REST_MS = 25;
/** How long a consumer that has just been started has to create its group. */
const NEW_GROUP_MS = 1000;
/** At 3,000 the planner's estimate for a small log reaches the cost at which the server compiles a statement. */
const IDS_PER_STATEMENT = 500;

export function createWaitFor(host: Host): WaitFor {
  const watches = perRequest(() => new Map<string, GroupWatch>(), (running) => running.size);
  return async (topic, group, givenId, given = {}, scope) => {
    const key = JSON.stringify([checkName(topic, "topic"), checkName(group, "group")]);
    const id = check(integer(1), givenId, "message id");
    const { timeout, signal } = check(waitOptions(), given, "waitFor options");
    signal?.throwIfAborted();
    host.lifetime.assertOpen();
    const running = watches();
    if (!running.has(key)) running.set(key, new GroupWatch(host, topic, group, () => running.delete(key)));
    return await running.get(key)!.wait(id, timeout, signal, scope);
  };
}

class GroupWatch {
  readonly #host: Host;
  readonly #topic: TopicHandle;
  readonly #group: string;
  readonly #onEnd: () => void;
  readonly #waiters = new Set<Waiter>();
  readonly #alarm = new Alarm();
  #isRunning = false;
  /** When every waiter has to be looked at again. */
  #pollAt = 0;
  /** How many looks in a row have ended no wait. */
  #misses = 0;
  #listening: { groupId: number; unsubscribe: Unsubscribe; renewAt: number; asked?: Promise<void> } | undefined;

  constructor(host: Host, topic: string, group: string, onEnd: () => void) {
    this.#host = host;
    this.#topic = new TopicHandle(host.context, topic);
    this.#group = group;
    this.#onEnd = onEnd;
  }

  wait(id: number, timeoutMs: number, signal: AbortSignal | undefined, scope: WaitScope = {}): Promise<Outcome> {
    const startedAt = performance.now();
    let waiter: Waiter;
    const outcome = new Promise<Outcome>((resolve, reject) => {
      waiter = { ...scope, id, startedAt, deadline: startedAt + timeoutMs, isNew: true, resolve, reject };
      this.#waiters.add(waiter);
    });
    const forget = onAbort(signal, () => {
      this.#reject(waiter, signal!.reason);
      this.#alarm.ring();
    });
    this.#alarm.ring();
    if (!this.#isRunning) void this.#host.lifetime.track(this.#run());
    return outcome.finally(forget);
  }

  async #run(): Promise<void> {
    this.#isRunning = true;
    let isClosed = false;
    const forget = this.#host.lifetime.onClose(() => (isClosed = true, this.#alarm.ring()));
    // Calls made in the same turn share the first statement.
    await this.#alarm.wait();
    let endAt = 0;
    while (!isClosed && (this.#waiters.size > 0 || (this.#listening && performance.now() < endAt))) {
      const now = performance.now();
      const due = [...this.#waiters].filter(({ isNew, deadline }) => isNew || Math.min(deadline, this.#pollAt) <= now);
      if (due.length > 0) {
        await this.#look(due, now);
        endAt = performance.now() + LINGER_MS;
        continue;
      }
      let nextAt = this.#waiters.size > 0 ? this.#pollAt : endAt;
      for (const { deadline } of this.#waiters) nextAt = Math.min(nextAt, deadline);
      await this.#alarm.wait(nextAt - now);
    }
    this.#onEnd();
    forget();
    for (const waiter of this.#waiters) this.#reject(waiter, closedError());
    await this.#stopListening();
  }

  async #look(due: Waiter[], now: number): Promise<void> {
    const { context } = this.#host;
    if (due.length === this.#waiters.size) {
      this.#pollAt = now + (this.#listening ? LISTENING_POLL_MS : Math.min(POLL_MS, 10 * 2 ** this.#misses));
    }
    this.#misses = due.some(({ isNew }) => isNew) ? 0 : this.#misses + 1;
    for (let from = 0; from < due.length; from += IDS_PER_STATEMENT) {
      const some = due.slice(from, from + IDS_PER_STATEMENT);
      const ids = [...new Set(some.map(({ id }) => id))];
      await this.#topic.read(async (topic) => {
        const rows = await roundTrip(context, (db) => selectEvidence(db, topic, ids, this.#group));
        const byId = new Map(rows.map((row) => [row.id, row]));
        for (const waiter of some) this.#answer(waiter, byId.get(waiter.id), now);
        const groupId = rows[0]?.groups[0]?.groupId;
        if (groupId && this.#waiters.size > 0) await this.#listen(topic, groupId, now);
      }).catch((error) => some.forEach((waiter) => this.#reject(waiter, error)));
    }
    // Many waiters make a long statement, which must leave the database time for the work that they wait for.
    const restMs = Math.max(
      due.length > 16 ? performance.now() - now : 0,
      this.#misses > 1 ? backoffMs(this.#misses, 1, MAX_REST_MS) : 0,
    );
    if (restMs > 0 && this.#waiters.size > 0) await sleep(Math.min(restMs, POLL_MS));
  }

  /** `now` is from before the statement, so a wait never ends on older news than its deadline. */
  #answer(waiter: Waiter, message: MessageEvidence | undefined, now: number): void {
    const { id, deadline, tenants, expectsGroup, startedAt } = waiter;
    waiter.isNew = false;
    try {
      if (!message || (tenants && !tenants.includes(message.tenant!))) throw messageNotFound(this.#topic.name, id);
      const [evidence] = message.groups;
      if (!evidence && (this.#listening || (!expectsGroup && now >= Math.min(deadline, startedAt + NEW_GROUP_MS)))) {
        throw groupNotFound(this.#topic.name, this.#group);
      }
      const outcome: Outcome = evidence
        ? toOutcome(id, evidence)
        : { state: message.cancelled ? "cancelled" : "pending" };
      if (!isFinal(outcome) && now < deadline) return;
      this.#waiters.delete(waiter);
      this.#misses = 0;
      waiter.resolve(outcome);
    } catch (error) {
      this.#reject(waiter, error);
    }
  }

  #reject(waiter: Waiter, error: unknown): void {
    this.#waiters.delete(waiter);
    waiter.reject(error);
  }

  /**
   * A group notifies only while its cursor is awaited. Setting that takes the cursor's lock, so any settle either comes
   * first and is seen by the next look, or notifies. A role that may only read is left with the backstop.
   */
  async #listen({ id, names: n }: ResolvedTopic, groupId: number, now: number): Promise<void> {
    const { context, wakeups } = this.#host;
    if (!context.notify || !context.capabilities.listen || context.capabilities.inTransaction) return;
    const wake = (): void => {
      this.#pollAt = 0;
      this.#alarm.ring();
    };
    if (this.#listening?.groupId !== groupId) await this.#stopListening();
    const listening = this.#listening ??= {
      groupId,
      renewAt: 0,
      unsubscribe: wakeups.subscribe(id, (reason) => reason === "room" && wake(), groupId, wake),
    };
    if (now < listening.renewAt) return;
    listening.renewAt = Infinity;
    const sql = `UPDATE ${n.cursor} SET awaited_until = clock_timestamp() + ${millis(`${AWAITED_MS}`)}
      WHERE group_id = $1::bigint AND (awaited_until > clock_timestamp() + ${millis(`${AWAITED_MS / 2}`)}) IS NOT TRUE`;
    // A seek may hold the lock for longer than a timeout.
    listening.asked = roundTrip(context, (db) => execute(db, sql, [groupId])).catch(() => {}).then(() => {
      listening.renewAt = now + AWAITED_MS / 3;
      wake();
    });
  }

  async #stopListening(): Promise<void> {
    const listening = this.#listening;
    this.#listening = undefined;
    await Promise.all([listening?.unsubscribe(), listening?.asked]);
  }
}

function messageNotFound(topic: string, id: number): PgTopicError {
  return new PgTopicError("MESSAGE_NOT_FOUND", `Topic ${quote(topic)} has no message ${id}`, {
    hint:
      "Give the id that produce returned, once it has committed. Retention and erase remove a message with its result.",
  });
}
