/** Client-side and server-side timeouts for a connection that stops responding. */
import type { Queryable, Transaction } from "../model/database.ts";
import { after } from "../util/timers.ts";
import type { Context } from "./context.ts";
import { isCancelled, unavailable } from "./database-errors.ts";

/** A timer that runs only while the library waits for the database. */
interface Deadline {
  readonly signal: AbortSignal;
  /** Throws once the deadline has been missed, so that work which resumes late stops. */
  restart(ms?: number): void;
  pause(): void;
}

function underDeadline<Result>(defaultMs: number, work: (deadline: Deadline) => Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    const controller = new AbortController();
    const { signal } = controller;
    let cancel: (() => void) | undefined;
    let ended = false;
    const pause = (): void => cancel?.();
    const restart = (ms = defaultMs): void => {
      pause();
      signal.throwIfAborted();
      if (ended) return;
      cancel = after(ms, () => {
        controller.abort(unavailable(`no reply within ${ms} ms`));
        reject(signal.reason);
      });
    };
    restart();
    work({ signal, restart, pause }).finally(() => {
      ended = true;
      pause();
    }).then(resolve, reject);
  });
}

/** An in-process database cannot lose a reply. A statement there waits only for this process's own transactions. */
function hasNoDeadline({ capabilities, queryTimeoutMs }: Context): boolean {
  return capabilities.embedded || queryTimeoutMs === Infinity;
}

/** The database, with the client's `queryTimeout` on each statement. */
export function watchedDatabase(context: Context): Queryable {
  const { database, queryTimeoutMs } = context;
  if (context.capabilities.embedded) return database;
  const send = <Row>(text: string, params?: unknown[]): Promise<{ rows: Row[] }> =>
    hasNoDeadline(context)
      ? database.query<Row>(text, params)
      : underDeadline(queryTimeoutMs, ({ signal }) => database.query<Row>(text, params, { signal }));
  return {
    query: <Row>(text: string, params?: unknown[]) =>
      send<Row>(text, params).catch((error) => {
        // A short statement meets the host's statement_timeout only while it waits for a lock or a busy server. And the
        // cancel request for a timed-out statement can arrive late, and cancel the next statement instead.
        throw isCancelled(error) ? unavailable("the statement was cancelled, or hit statement_timeout", error) : error;
      }),
  };
}

export type OwnStatements = Pick<Transaction, "query" | "script">;

/**
 * A transaction with the client's `queryTimeout` on its begin, on its end, and on each statement that is sent on `own`.
 * `tx` is the same transaction, for a user's statements, which take as long as they need. `limitRollback` sets a
 * shorter timeout for the case that `work` rejects.
 */
export function watchedTransaction<Result>(
  context: Context,
  work: (own: OwnStatements, tx: Transaction, limitRollback: (ms: number) => void) => Promise<Result>,
): Promise<Result> {
  const { database, queryTimeoutMs } = context;
  if (hasNoDeadline(context)) return database.transaction((tx) => work(tx, tx, () => {}));
  return underDeadline(queryTimeoutMs, ({ signal, restart, pause }) =>
    database.transaction(async (tx) => {
      pause();
      const watched = async <Reply>(send: () => Promise<Reply>): Promise<Reply> => {
        restart();
        const reply = await send().finally(pause);
        signal.throwIfAborted();
        return reply;
      };
      const own: OwnStatements = {
        query: <Row>(text: string, params?: unknown[]) => watched(() => tx.query<Row>(text, params)),
        ...tx.script && { script: (text: string) => watched(() => tx.script!(text)) },
      };
      let rollbackMs = queryTimeoutMs;
      const result = await work(own, tx, (ms) => rollbackMs = Math.min(ms, queryTimeoutMs)).catch((error) => {
        restart(rollbackMs);
        throw error;
      });
      restart();
      return result;
    }, { signal }));
}

export type ServerLimit = "idle_in_transaction_session_timeout" | "statement_timeout" | "tcp_user_timeout";

const MAX_SETTING_MS = 2 ** 31 - 1;

/**
 * An expression that has the server end this transaction after `ms`, and so release its locks, if its process freezes
 * or its connection stops responding. A lower existing setting is kept. `tcp_user_timeout` is the only one that ends a
 * server which is stuck sending a reply, and elsewhere than on Linux it would only fill the server's log.
 */
export function serverLimitSql(name: ServerLimit, ms: string | number): string {
  const works = name === "tcp_user_timeout" ? " AND inet_client_addr() IS NOT NULL AND version() LIKE '%linux%'" : "";
  // Postgres shows that one in milliseconds, with no unit.
  const current = name === "tcp_user_timeout"
    ? `current_setting('${name}')::numeric`
    : `extract(epoch FROM current_setting('${name}')::interval) * 1000`;
  return `CASE WHEN ${current} NOT BETWEEN 1 AND ${ms}${works}
    THEN set_config('${name}', least(${ms}, ${MAX_SETTING_MS})::text, true) END`;
}
