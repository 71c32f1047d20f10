/**
 * What the producer and the consumer need from the place that keeps the messages. src/postgres implements it in SQL.
 *
 * A store retries what is safe to retry, and rejects with a `PgTopicError`. Only inside a transaction does the driver's
 * own error come through.
 */
import type { Pool, Transaction, TransactionLike } from "./database.ts";
import type { Entry, ProduceResult, TopicInfo } from "./entry.ts";
import type { PgTopicError } from "./errors.ts";
import type { Claim, ClaimRequest, GroupSettings, Outcomes, Reports, Settled } from "./lease.ts";
import type { StoredMessage } from "./message.ts";
import type { TypeId } from "./message-type.ts";

export interface Store {
  /** It runs on this thread, over one connection. So a call cannot get lost, and awaiting one lets no timer run. */
  readonly embedded: boolean;
  /** Does no I/O. The name is resolved on first use, and `accept` then throws if the topic is of the wrong kind. */
  topic(name: string, accept?: (topic: TopicInfo) => void): TopicStore;
  /** Whether the error shows that the store's connection was closed by its owner, so that no retry can succeed. */
  isClosed(error: PgTopicError): boolean;
}

/** One topic. Once its name is resolved, it follows the topic through renames. */
export interface TopicStore {
  readonly name: string;
  /** Cached: only the first call does I/O. */
  describe(): Promise<TopicInfo>;
  /** Throws for entries that `append` would refuse, as far as that is known without I/O. */
  assertFits(topic: TopicInfo, entries: readonly Entry[]): void;
  /** How long a call is retried while the store is unavailable. */
  readonly retryForMs: number;
  /**
   * Stores all the entries, of any types, in order, or none. A retry after a lost reply stores nothing twice. If it may
   * have stored them, it rejects with a retryable error.
   */
  append(entries: readonly Entry[], options?: AppendOptions): Promise<ProduceResult[]>;
  /** The key's messages after that id, and its head, as of one moment. With `tx` it is never retried. */
  load(key: string, after: number, tx?: TransactionLike): Promise<History>;
  getHead(key: string): Promise<Head | undefined>;
  /** In the byte order of the keys, without tombstones. */
  listHeads(page: HeadPage): Promise<Head[]>;
  /** Does no I/O. The first claim declares the group. */
  group(settings: GroupSettings): GroupStore;
  /** `null` declares that the store has no transactions. */
  readonly transactions: TopicTransactions | null;
}

export interface AppendOptions {
  retryForMs?: number | undefined;
  /** After waiting this long for a key that another transaction holds, it stores nothing and sets `keyLocked`. */
  lockWaitMs?: number | undefined;
}

export interface History<Loaded = StoredMessage> {
  /** In the order of their ids. */
  messages: Loaded[];
  /** The id of the key's newest message, or `null` if it has none. Give it to `append` as `expect`. */
  lastId: number | null;
}

/** A key's current message on a compacted topic. */
export interface Head extends TypeId {
  key: string;
  rank: number;
  /** Null for a tombstone. */
  payload: unknown;
}

export interface HeadPage {
  prefix: string;
  after?: string | undefined;
  limit: number;
}

export interface TopicTransactions {
  /** Checks a `tx` option, and gives the handle to use in its place. */
  check(tx: unknown): TransactionLike | undefined;
  /** Appends inside the caller's transaction. It is never retried. */
  append(tx: TransactionLike, entries: readonly Entry[]): Promise<ProduceResult[]>;
  /** Runs `work` in a transaction that holds the key's lock. After a deadlock it runs again. */
  withKeyLock<Result>(
    key: string,
    work: (head: Head | undefined, append: TopicStore["append"]) => Promise<Result>,
  ): Promise<Result>;
}

/** One consumer's access to its group. A store may add fields to its claims: it is only ever given back its own. */
export interface GroupStore<OwnClaim extends Claim = Claim> {
  /** Throws a retryable `GROUP_CONFLICT` while another declaration of the group is in use. */
  claim(request: ClaimRequest): Promise<OwnClaim>;
  /**
   * Throws `LEASE_LOST` if the token is no longer valid. `"strict"` then changes nothing, and `"lenient"` still records
   * the successes of an expired lease. `"strict"` rejects an id that the lease does not hold. `"lenient"` ignores it,
   * which makes the call idempotent.
   */
  settle(token: string, outcomes: Outcomes, mode: "strict" | "lenient"): Promise<Settled>;
  /** Gives the lease its full duration again, and returns when it now expires. Throws `LEASE_LOST` as `settle` does. */
  extend(token: string): Promise<Date>;
  /** Stores the progress of the leases' messages, and gives the ids of those that have been cancelled. */
  checkIn(tokens: readonly string[], reports?: Reports): Promise<number[]>;
  /** Calls `wake` when there may be something newer than the claim. It is only a hint: callers also poll. */
  subscribe(since: OwnClaim, wake: (reason?: WakeReason) => void): Unsubscribe;
  /** Ends the presence that claims have recorded. It never rejects: a presence also expires by itself. */
  leave(presenceId: string): Promise<void>;
  /** `null` declares that the store has no transactions. */
  readonly transactions: GroupTransactions<OwnClaim> | null;
}

/**
 * There may be a new message, which is the default; or room in flight, which is also given when notifications may have
 * been missed; or the limits or the clock have changed; or a leased message has been cancelled.
 */
export type WakeReason = "message" | "room" | "change" | "cancel";

export type Unsubscribe = () => Promise<void>;

export interface GroupTransactions<OwnClaim extends Claim = Claim> {
  /** Each open transaction holds one of its connections. `assumed` means that its size is a guess. */
  readonly pool: Pool & { readonly assumed?: boolean };
  /**
   * Runs `work` in a transaction that locks the lease, so that it cannot be taken over. The ids that `work` returns are
   * marked as done in the same commit, with their results. Rejects if the transaction did not commit, or may not have.
   */
  withLeaseLock(claim: OwnClaim, work: (transaction: HandlerTransaction) => Promise<Outcomes>): Promise<void>;
  /** Whether an error from a transaction is a deadlock or a serialization failure. */
  isConflict(error: unknown): boolean;
  /** If the error says that the server ended the transaction for a timeout: that on being idle, or on its duration. */
  exceededLimit(error: unknown): "idle" | "duration" | undefined;
  /** An error from a transaction, as the store's other calls would report it. */
  translate(error: unknown): PgTopicError;
}

/** A transaction for handlers, with one savepoint at a time. */
export interface HandlerTransaction {
  readonly tx: Transaction;
  /**
   * Gives messages of the lease back at once, on another connection. Missing above read committed, where that would
   * fail this transaction.
   */
  readonly releaseEarly?: ((ids: readonly number[], keptKeys: readonly string[]) => Promise<void>) | undefined;
  savepoint(): Promise<void>;
  /** Keeps the writes since the savepoint. Rejects if a statement has failed since then. */
  releaseSavepoint(isLast: boolean): Promise<void>;
  /** Undoes the writes since the savepoint. */
  rollBackSavepoint(): Promise<void>;
  /**
   * Takes `tx` away from a handler that is still running. False means that one of its statements may yet run, so the
   * transaction must be rolled back.
   */
  revoke(): boolean;
}
