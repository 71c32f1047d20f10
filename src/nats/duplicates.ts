import type { Origin } from "./envelope.ts";

/** For one partition. Beyond these, the senders that have been silent longest are forgotten. */
const MAX_SENDERS = 1000;
const MAX_IDS = 250_000;
const MAX_EPOCHS_PER_SENDER = 3;

interface Epoch {
  horizon: number;
  /** The ids that were stored, by batch. */
  batches: Map<number, Set<number>>;
}

type Stored = [senderAndEpoch: string, horizon: number, batches: [number, number[]][]][];

/**
 * Recognises the copies of a message in one partition, however far apart. It remembers ids until their sender's horizon
 * has passed their batch. A copy from such a batch can then only be a late one, from a process that lost its lease.
 */
export class Duplicates {
  /** The one that sent last comes last. */
  readonly #epochs = new Map<string, Epoch>();
  #last: { sender: string; epochId: string; epoch: Epoch } | undefined;

  constructor(json: string) {
    for (const [name, horizon, batches] of JSON.parse(json) as Stored) {
      this.#epochs.set(name, { horizon, batches: new Map(batches.map(([batch, ids]) => [batch, new Set(ids)])) });
    }
  }

  /** Whether this is the message's first copy. Copies must be given in the stream's order. */
  admit([sender, epochId, batch, id, horizon]: Origin): boolean {
    if (this.#last?.sender !== sender || this.#last.epochId !== epochId) {
      const name = `${sender}:${epochId}`;
      const epoch = this.#epochs.get(name) ?? { horizon, batches: new Map<number, Set<number>>() };
      this.#epochs.delete(name);
      this.#epochs.set(name, epoch);
      this.#last = { sender, epochId, epoch };
    }
    const { epoch } = this.#last;
    if (horizon > epoch.horizon) {
      epoch.horizon = horizon;
      for (const number of epoch.batches.keys()) if (number < horizon) epoch.batches.delete(number);
    }
    const ids = epoch.batches.get(batch) ?? new Set();
    if (batch < epoch.horizon || ids.has(id)) return false;
    epoch.batches.set(batch, ids.add(id));
    return true;
  }

  toString(): string {
    const stored: Stored = [];
    const epochsOf = new Map<string, number>();
    let room = MAX_IDS;
    for (const [name, { horizon, batches }] of [...this.#epochs].reverse()) {
      const sender = name.slice(0, name.indexOf(":"));
      const nth = (epochsOf.get(sender) ?? 0) + 1;
      if (epochsOf.set(sender, nth).size > MAX_SENDERS) break;
      if (nth > MAX_EPOCHS_PER_SENDER) continue;
      const kept = [...batches].filter(([, ids]) => (room -= ids.size) >= 0);
      stored.push([name, horizon, kept.map(([batch, ids]) => [batch, [...ids]])]);
    }
    return JSON.stringify(stored.reverse());
  }
}
