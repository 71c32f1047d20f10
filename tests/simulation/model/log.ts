/** What a topic should hold, by docs/concepts.md and docs/compaction.md. Times are in milliseconds. */
import assert from "node:assert/strict";
import type { CancelTarget, Position, ProduceResult } from "pgtopic";
import type { Reach } from "../states.ts";

export interface Row {
  id: number;
  name: string | null;
  version: number;
  payload: number | null;
  key: string | null;
  routingKey: string | null;
  tenant: string | null;
  rank: number;
  createdAt: number;
  dueAt: number;
  cancelled: boolean;
}

export type Sent = Omit<Row, "id" | "createdAt" | "cancelled"> & {
  idempotencyKey?: string;
  replace?: boolean;
  maxDelay?: number;
};

/** A batch's last replacing message of a key and name, with all that the batch has replaced of them. */
type Run = { row: Row; maxDelay: number | undefined; replaced: Row[] };

export const isDelayed = ({ dueAt, createdAt }: Row): boolean => dueAt > createdAt;

/** The order of a key's messages. A delayed one has its place at its due time, before what is produced at that time. */
export function comesBefore(a: Row, b: Row): boolean {
  const timeOf = (row: Row) => isDelayed(row) ? row.dueAt - 0.5 : row.createdAt;
  return (timeOf(a) - timeOf(b) || a.id - b.id) < 0;
}

export const IDEMPOTENCY_KEY_TTL = 60_000;

export class Log {
  /** In id order. */
  readonly rows = new Map<number, Row>();
  /** Whether it has ever had a delayed message. */
  hasDelays = false;
  indexKeys = false;
  /** The highest id that was ever drawn, also by a transaction that rolled back. */
  drawn = 0;
  readonly #heads = new Map<string, Row>();
  /** For a message with maxDelay, when the first in its run of replacements was produced. */
  readonly #since = new Map<Row, number>();
  #keys = new Map<string, { id: number; expiresAt: number }>();

  constructor(readonly compacted: boolean, public now: number, readonly reach: Reach) {}

  get lastId(): number {
    return [...this.rows.keys()].at(-1) ?? 0;
  }

  produced(batch: Sent[], results: ProduceResult[], committed: boolean): void {
    assert.equal(results.length, batch.length);
    const keys = new Map(this.#keys);
    const runs = new Map<string, Run>();
    batch.forEach(({ idempotencyKey, replace, maxDelay, ...sent }, index) => {
      const { id, duplicate } = results[index]!;
      const first = idempotencyKey === undefined ? undefined : keys.get(idempotencyKey);
      if (first && first.expiresAt > this.now) {
        assert.deepEqual({ id, duplicate }, { id: first.id, duplicate: true }, "a repeat must give the first id");
        return this.reach("a duplicate is not stored");
      }
      if (first) this.reach("an expired idempotency key is used again");
      assert.ok(!duplicate && id > this.drawn, `message ${id} must be new, with an id above ${this.drawn}`);
      this.drawn = id;
      if (idempotencyKey !== undefined) keys.set(idempotencyKey, { id, expiresAt: this.now + IDEMPOTENCY_KEY_TTL });
      if (!committed) return;
      const row = { ...sent, id, createdAt: this.now, cancelled: false };
      if (replace) {
        const target = { key: sent.key!, name: sent.name };
        const run = JSON.stringify(target);
        runs.set(run, { row, maxDelay, replaced: [...runs.get(run)?.replaced ?? [], ...this.pending(target)] });
        if (this.cancel(target) > 0) this.reach("a message is replaced");
      }
      this.#store(row);
    });
    for (const run of runs.values()) this.#limitDelay(run);
    if (committed) this.#keys = keys;
  }

  #limitDelay({ row, maxDelay, replaced }: Run): void {
    if (maxDelay === undefined) return;
    const since = Math.min(this.now, ...replaced.map((old) => this.#since.get(old) ?? old.createdAt));
    this.#since.set(row, since);
    row.dueAt = Math.min(row.dueAt, Math.max(this.now, since + maxDelay));
  }

  #store(row: Row): void {
    this.rows.set(row.id, row);
    this.hasDelays ||= isDelayed(row);
    if (!this.compacted) return;
    const head = this.#heads.get(row.key!);
    if (!head || (row.version - head.version || row.rank - head.rank) >= 0) this.#heads.set(row.key!, row);
    else this.reach("a late value loses by rank or version");
  }

  /** The messages that a cancel of this target has to count. */
  pending(target: CancelTarget): Row[] {
    return [...this.rows.values()].filter(({ id, key, name, dueAt, cancelled }) =>
      dueAt > this.now && !cancelled &&
      ("id" in target ? id === target.id : key === target.key && (target.name === undefined || name === target.name))
    );
  }

  cancel(target: CancelTarget): number {
    return this.pending(target).map((row) => row.cancelled = true).length;
  }

  history(key: string | null): Row[] {
    return this.indexKeys && key !== null ? [...this.rows.values()].filter((row) => row.key === key) : [];
  }

  isHead(row: Row): boolean {
    return this.#heads.get(row.key!) === row;
  }

  isSuperseded(row: Row): boolean {
    return this.compacted && !this.isHead(row);
  }

  remove(row: Row): void {
    this.rows.delete(row.id);
    if (this.isHead(row)) this.#heads.delete(row.key!);
  }

  /** The last id that a group at this position does not receive. */
  idBefore(position: Position): number {
    if (position === "earliest") return 0;
    if (position === "latest") return this.lastId;
    if ("id" in position) return Math.min(position.id - 1, this.lastId);
    const first = [...this.rows.values()].find(({ createdAt }) => createdAt >= position.time.getTime());
    return first ? first.id - 1 : this.lastId;
  }
}
