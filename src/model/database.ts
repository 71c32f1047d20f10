/**
 * Anything that runs one SQL statement. pgtopic sends only strings and `null` as parameters, casts each in SQL, and
 * reads only `text` columns, so a driver's type parsers and name transforms cannot change a result.
 *
 * A failed statement rejects with the driver's own error, which has the SQLSTATE in `code`.
 */
export interface Queryable {
  query<Row = Record<string, unknown>>(text: string, params?: unknown[]): Promise<{ rows: Row[] }>;
}

/**
 * What a `tx` option takes. PGlite's and node-postgres's own transaction handles fit as they are. The parameter is there
 * to be printed in the compiler's error.
 */
export interface TransactionLike<
  _Hint = "Wrap it: kyselyAdapter(trx), drizzleAdapter(tx), prismaAdapter(tx) or postgresAdapter(tx)",
> {
  // deno-lint-ignore no-explicit-any
  query(text: string, params?: any[]): PromiseLike<{ rows: unknown[] }>;
}

/** An open transaction. Once it has ended, both `query` and `native` refuse further statements. */
export interface Transaction<Native = unknown> extends Queryable {
  /** The driver's own handle on this transaction. */
  readonly native: Native;
  /** An adapter may give this to save round trips: it sends several statements, with no parameters, as one message. */
  script?(text: string): Promise<unknown>;
  /** Whether a statement may be sent before the script ahead of it has been answered. It then still runs after it. */
  readonly pipelines?: boolean;
}

export interface CallOptions {
  /**
   * Aborts when pgtopic has stopped waiting for a reply. The adapter should then cancel the statement, and evict the
   * connection from its pool if it stays unresponsive. An adapter that ignores this is correct, but leaks that
   * connection.
   */
  signal?: AbortSignal;
}

/** Ends a subscription made by `Database.listen`. */
export type Unlisten = () => Promise<void>;

/** What an adapter declares about itself. */
export interface Capabilities {
  /** Consumers may call `listen`. With false, or without the method, they only poll. */
  readonly listen: boolean;
  /** The database runs in this process: it has one connection, and no autovacuum. */
  readonly embedded: boolean;
  /** The adapter wraps an open transaction instead of a pool, so a failed statement cannot be retried. */
  readonly inTransaction: boolean;
  /** False if the driver sends only single statements, and `transaction` rejects. Default true. */
  readonly transactions?: boolean;
}

/** A driver's pool of connections. Adapters of one pool should give the same object. */
export interface Pool {
  /** The most connections that it opens. */
  readonly size: number;
}

/** What an adapter returns. pgtopic never closes the driver. */
export interface Database<Native = unknown> extends Queryable {
  query<Row = Record<string, unknown>>(
    text: string,
    params?: unknown[],
    options?: CallOptions,
  ): Promise<{ rows: Row[] }>;

  /**
   * Commits when `fn` resolves and rolls back when it rejects. It rejects if the commit did not happen, also when
   * Postgres turned the commit into a rollback because a statement had failed.
   */
  transaction<Result>(fn: (tx: Transaction<Native>) => Promise<Result>, options?: CallOptions): Promise<Result>;

  /**
   * Subscribes to a lower-case channel. The adapter subscribes again by itself after a lost connection, and
   * may then call `onResume`, since notifications can have been missed. Without `listen`, consumers only poll.
   */
  listen?(channel: string, onNotify: (payload: string) => void, onResume?: () => void): Promise<Unlisten>;

  /** Present when the adapter was given a transaction instead of a pool. `transaction` then uses a savepoint. */
  readonly native?: Native;

  /** Transactional consumers together leave one of its connections free. If left out, a size of 10 is assumed. */
  readonly pool?: Pool | undefined;

  /** If left out, the database is a server, which listens if it has `listen` and is a transaction if it has `native`. */
  readonly capabilities?: Capabilities;
}
