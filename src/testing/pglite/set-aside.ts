/**
 * Holds transactions open on PGlite's one connection. `PREPARE TRANSACTION` sets one aside with its uncommitted rows
 * and its locks, and frees the connection. This file imports nothing at run time, and works in a browser.
 *
 * Start PGlite with `SET_ASIDE_SETTINGS`, and run `SET_ASIDE_SQL` once. Add `alarms` too, or a statement that needs
 * one of those locks spins for ever.
 */
import type { PGliteInterface, Transaction } from "@electric-sql/pglite";

export const MAX_SET_ASIDE = 32;
export const SET_ASIDE_SETTINGS: string[] = [`max_prepared_transactions=${MAX_SET_ASIDE}`];

/** Collects a transaction's notifications as a JSON array. It is empty in a transaction that sends them itself. */
const DEFERRED = "pgtopic_set_aside.notifications";

/** A transaction that has notified cannot be prepared, so `pg_notify` is replaced by one that can defer. */
export const SET_ASIDE_SQL: string = `
  ALTER FUNCTION pg_catalog.pg_notify(text, text) RENAME TO pg_notify_now;
  CREATE FUNCTION pg_catalog.pg_notify(text, text) RETURNS void LANGUAGE plpgsql AS $$
  DECLARE
    v_deferred jsonb := nullif(current_setting('${DEFERRED}', true), '');
  BEGIN
    IF v_deferred IS NULL THEN
      PERFORM pg_catalog.pg_notify_now($1, $2);
    ELSE
      PERFORM set_config('${DEFERRED}', (v_deferred || jsonb_build_object('channel', $1, 'payload', $2))::text, true);
    END IF;
  END $$;`;

export interface SetAside<Result> {
  /** What the transaction's function returned. */
  readonly result: Result;
  /** Its `gid` in `pg_prepared_xacts`. */
  readonly id: string;
  /** Commits, and then sends its notifications. */
  commit(): Promise<void>;
  rollback(): Promise<void>;
}

/** Runs `fn` in a transaction, and leaves that open. If `fn` rejects, it is rolled back. */
export async function setAside<Result>(
  pglite: Pick<PGliteInterface, "transaction" | "query">,
  fn: (tx: Transaction) => Result | Promise<Result>,
): Promise<SetAside<Result>> {
  const id = crypto.randomUUID();
  const { result, notifications } = await pglite.transaction(async (tx) => {
    await tx.query(`SET LOCAL ${DEFERRED} = '[]'`);
    const result = await fn(tx);
    // This fails in an aborted transaction, which PREPARE would roll back without an error.
    const { rows } = await tx.query<{ sent: string }>(`SELECT current_setting('${DEFERRED}') AS sent`);
    // The BEGIN is for PGlite's own COMMIT to end.
    await tx.exec(`PREPARE TRANSACTION '${id}'; BEGIN`);
    return { result, notifications: rows[0]!.sent || "[]" };
  });
  return {
    result,
    id,
    async commit(): Promise<void> {
      await pglite.query(`COMMIT PREPARED '${id}'`);
      await pglite.query(
        `SELECT pg_catalog.pg_notify(channel, payload)
         FROM json_to_recordset($1::text::json) AS sent (channel text, payload text)`,
        [notifications],
      );
    },
    rollback: async () => void await pglite.query(`ROLLBACK PREPARED '${id}'`),
  };
}
