/** Decides which message, if any, a failed transaction counts against. */
import { PgTopicError } from "../../model/errors.ts";
import type { GroupTransactions } from "../../model/store.ts";
import type { Job } from "../lease/open-lease.ts";
import type { LeaseTransaction } from "./lease-transaction.ts";

/** A lost connection is usually an outage. From this many under one message's handler, it is that message's failure. */
const LOSSES_TO_BLAME = 3;
const MAX_SUSPECTS = 1000;

/** How far a transaction had come when it failed. */
export type Progress = Pick<LeaseTransaction, "started" | "current">;

export interface Verdict {
  error: unknown;
  /** Without one, the messages are released, and use no attempt. */
  culprit?: Job | undefined;
  /** The error has nothing to do with the messages. */
  isConsumers?: boolean;
}

export class Blame {
  readonly #transactions: GroupTransactions;
  /** By message id, how many connections were lost while its handler ran. */
  readonly #losses = new Map<number, number>();

  constructor(transactions: GroupTransactions) {
    this.#transactions = transactions;
  }

  judge({ started, current }: Progress, error: unknown): Verdict {
    const translated = this.#transactions.translate(error);
    if (started.length === 0) return { error: translated, isConsumers: true };
    const alone = started.length === 1 ? started[0] : undefined;
    const running = current?.jobs.length === 1 ? current.jobs[0] : undefined;

    // The server gives its reason once, and a statement of the handler's may have received it.
    for (const cause of [error, current?.thrown?.error]) {
      const limit = this.#transactions.exceededLimit(cause);
      // Every message of a transaction adds to its duration.
      if (limit) return { error: endedByServer(cause), culprit: limit === "idle" ? running ?? alone : alone };
    }
    // A commit can fail for what any of the handlers wrote, as with a deferred constraint.
    if (translated.code !== "DATABASE_UNAVAILABLE") return { error, culprit: alone };
    if (running && this.#countLoss(running.id) >= LOSSES_TO_BLAME) {
      return { error: keepsLosingConnection(current?.thrown?.error ?? error), culprit: running };
    }
    return { error: translated, isConsumers: true };
  }

  #countLoss(id: number): number {
    const losses = (this.#losses.get(id) ?? 0) + 1;
    this.#losses.set(id, losses);
    if (this.#losses.size > MAX_SUSPECTS) this.#losses.delete(this.#losses.keys().next().value!);
    return losses;
  }
}

function endedByServer(cause: unknown): PgTopicError {
  return new PgTopicError("HANDLER_TIMEOUT", "The server ended the handler's transaction", {
    hint: "Make the handler faster, or raise this role's idle_in_transaction_session_timeout or transaction_timeout.",
    cause,
  });
}

function keepsLosingConnection(cause: unknown): PgTopicError {
  return new PgTopicError("DATABASE_UNAVAILABLE", "The connection keeps being lost while this message is handled", {
    hint: "Look in the server's log, and for a timeout in any proxy or pooler on the way.",
    cause,
  });
}
