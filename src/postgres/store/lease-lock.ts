/** The transaction of a transactional handler, which locks its lease and records what is done. */
import type { Database, Queryable } from "../../model/database.ts";
import { leaseLost, type Outcomes, type Reports } from "../../model/lease.ts";
import type { GroupTransactions, HandlerTransaction } from "../../model/store.ts";
import type { Context } from "../context.ts";
import { driverCode } from "../database-errors.ts";
import { serverLimitSql, watchedTransaction } from "../deadline.ts";
import { idRanges, select } from "../sql.ts";
import type { SqlClaim } from "./claim.ts";
import type { GroupHandle } from "./group-handle.ts";
import { SavepointTransaction } from "./savepoints.ts";
import { releaseFromLease } from "./settle.ts";

/** The default of node-postgres and of postgres.js. */
const ASSUMED_POOL_SIZE = 10;
/** A rollback that takes longer than this is queued behind a handler's statement, which is then cancelled. */
const ROLLBACK_MS = 200;

const READ_COMMITTED = `, current_setting('transaction_isolation') LIKE 'read%' AS "readCommitted"`;

const undeclaredPools = new WeakMap<Database, GroupTransactions["pool"]>();

export function transactionPool({ database, capabilities }: Context): GroupTransactions["pool"] {
  if (capabilities.embedded || capabilities.inTransaction) return { size: 1 };
  if (database.pool && database.pool.size >= 1) return database.pool;
  if (!undeclaredPools.has(database)) undeclaredPools.set(database, { size: ASSUMED_POOL_SIZE, assumed: true });
  return undeclaredPools.get(database)!;
}

/** Postgres gives each of its timeouts a code. PgBouncer gives all its own errors one. */
export function exceededLimit(error: unknown): "idle" | "duration" | undefined {
  const code = driverCode(error);
  const fromPooler = code === "08P01" ? String((error as Error).message) : "";
  if (code === "25P03" || /idle.transaction.timeout/.test(fromPooler)) return "idle";
  return code === "25P04" || /(transaction|query).timeout/.test(fromPooler) ? "duration" : undefined;
}

export function withLeaseLock(
  group: GroupHandle,
  claim: SqlClaim,
  work: (transaction: HandlerTransaction) => Promise<Outcomes>,
): Promise<void> {
  return watchedTransaction(group.context, async (own, tx, limitRollback) => {
    const { readCommitted } = await lockLease(group, own, claim, null, READ_COMMITTED + serverTimeouts(group));
    const releaseEarly = readCommitted ? releaseFromLease.bind(null, group, claim.token!) : undefined;
    const transaction = new SavepointTransaction(own, tx, () => limitRollback(ROLLBACK_MS));
    const { done = [], reports } = await work(Object.assign(transaction, { releaseEarly }));
    await transaction.end();
    // The ids go into the lease's row, where the next settle finds them: the holder's, or that of a claim which finds
    // the lease expired. Settling here would lock the cursor until the commit, and conflict with every claim under
    // repeatable read.
    await lockLease(group, own, claim, idRanges(done), "", reports);
  });
}

/**
 * The row lock keeps a claim from taking the lease over, however long the transaction lasts. So the server has to end
 * the transaction of a frozen process, and any statement that would delay the rollback after a handler's timeout.
 */
function serverTimeouts({ context, settings }: GroupHandle): string {
  if (context.capabilities.embedded) return "";
  return (["idle_in_transaction_session_timeout", "statement_timeout", "tcp_user_timeout"] as const)
    .map((name) => `, ${serverLimitSql(name, settings.timeout + settings.lease)}`).join("");
}

async function lockLease(
  group: GroupHandle,
  own: Queryable,
  { topic, groupId, token, row }: SqlClaim,
  done: string | null,
  moreColumns: string,
  reports?: Reports,
): Promise<{ readCommitted?: boolean }> {
  const [result] = await select<{ locked: boolean; readCommitted?: boolean }>(
    own,
    `SELECT ${topic.names.schema}.lock_lease($5::bigint, $1::bigint, $2::uuid, $3::tid, $4::int8multirange, $6::jsonb)
       AS locked${moreColumns}`,
    [groupId, token, row, done, topic.id, JSON.stringify(reports)],
  );
  if (!result!.locked) throw leaseLost(group.topic.name, group.settings.group);
  return result!;
}
