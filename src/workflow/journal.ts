/** One run's key in the topic, and its history as far as it has been read or written. */
import type { TypedTopic } from "../../mod.ts";
import type { TransactionLike } from "../model/database.ts";
import { hasCode, PgTopicError } from "../model/errors.ts";
import { quote } from "../util/text.ts";
import { History } from "./history.ts";
import { type Entry, runId, TYPES, WAKING, workflowOf } from "./messages.ts";

export type JournalTopic = Pick<TypedTopic, "load" | "append" | "produce">;

export class Journal {
  readonly key: string;
  history = new History();
  lastId: number | null = null;
  readonly #topic: JournalTopic;
  readonly #tx: TransactionLike | undefined;

  constructor(topic: JournalTopic, key: string, tx?: TransactionLike) {
    this.#topic = topic;
    this.key = key;
    this.#tx = tx;
  }

  /** Reads what others have added since, and gives that. If the run has been erased, the history starts afresh. */
  async refresh(): Promise<Entry[]> {
    const after = this.lastId ?? undefined;
    const { messages, lastId } = await this.#topic.load(this.key, { after, tx: this.#tx });
    if (after !== undefined && (lastId === null || (this.history.exists && messages[0]?.name === "started"))) {
      this.history = new History();
    }
    for (const message of messages) this.history.apply(message as Entry, message.id, message.createdAt.getTime());
    this.lastId = lastId;
    return messages as Entry[];
  }

  /** Reads the history of a run that has to exist. */
  async load(): Promise<this> {
    await this.refresh();
    assertExists(this.key, this.history);
    return this;
  }

  /** Stores the entries, unless the run has messages that this journal has not read. Resolves to whether it did. */
  async append(...entries: Entry[]): Promise<boolean> {
    const messages = entries.map(({ name, payload }) => (
      { type: TYPES[name], payload, ...name === "timer" && { deliverAt: new Date(payload.until) } }
    ));
    const notify = entries.some(({ name }) => name === "ended" || WAKING.includes(name));
    try {
      this.lastId =
        (await this.#topic.append(this.key, messages, { expect: this.lastId, notify, tx: this.#tx })).lastId;
    } catch (error) {
      if (hasCode(error, "KEY_CONFLICT")) return false;
      throw error;
    }
    for (const entry of entries) this.history.apply(entry, this.lastId!, NaN);
    return true;
  }

  /** Appends what `decide` makes of the history, and asks again after each lost race. False if it gives nothing. */
  async update(decide: (history: History) => Entry[]): Promise<boolean> {
    for (let entries; (entries = decide(this.history)).length > 0; await this.refresh()) {
      if (await this.append(...entries)) return true;
    }
    return false;
  }

  /** For what comes from outside the run, and is right wherever it lands. It never loses a race. */
  async post({ name, payload }: Entry<"signal" | "report">, idempotencyKey?: string): Promise<void> {
    await this.#topic.produce(TYPES[name], payload, { key: this.key, idempotencyKey, tx: this.#tx });
  }

  /** For a run that has been loaded. False if it is done or cancelled. */
  async signal(signal: string, value: unknown, idempotencyKey?: string): Promise<boolean> {
    const { start, isFinal } = this.history;
    if (isFinal) return false;
    const entry: Entry = { name: "signal", payload: { signal, value } };
    this.history.assertRoom([entry]);
    const scoped = idempotencyKey === undefined ? undefined : JSON.stringify([start!.id, signal, idempotencyKey]);
    await this.post(entry, scoped);
    return true;
  }
}

export function assertExists(key: string, { exists }: History): void {
  if (exists) return;
  throw new PgTopicError("RUN_NOT_FOUND", `Workflow ${quote(workflowOf(key))} has no run ${quote(runId(key))}`, {
    hint: "Start it first. If it is old, retention may have removed it.",
  });
}

/** These decide for `update`, for callers and for parents alike. */

export function starting(payload: Entry<"started">["payload"]): (history: History) => Entry[] {
  return ({ exists }) => exists ? [] : [{ name: "started", payload }];
}

export function cancelling({ isFinal }: History): Entry[] {
  if (isFinal) return [];
  return [{ name: "cancel", payload: {} }, { name: "ended", payload: { state: "cancelled" } }];
}

export function retrying({ end }: History): Entry[] {
  return end?.state === "failed" ? [{ name: "retry", payload: {} }] : [];
}
