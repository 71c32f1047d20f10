import type { Sql, TransactionSql } from "postgres";
import type { CallOptions, Database, Transaction, Unlisten } from "../src/model/database.ts";
import { expectMethods, expectVersion } from "./expect.ts";
import { notCommitted } from "./fence.ts";
import { poolOf } from "./pool.ts";
import { adaptPool3, adaptTransaction3 } from "./postgres-3.ts";
import { isPostgres3, queryOn } from "./postgres-query.ts";
import { ROLLBACK_TO_SAVEPOINT } from "./scope.ts";

type CustomTypes = Record<string, unknown>;

/**
 * Adapts a postgres.js pool, or one of its transactions. Statements are prepared, unless the pool has `prepare: false`.
 *
 * Behind a transaction-mode pooler, give the pool `prepare: false` and `max_pipeline: 1`.
 */
export function postgresAdapter<Types extends CustomTypes>(
  sql: Sql<Types> | TransactionSql<Types>,
): Database<TransactionSql<Types>> {
  expectMethods(sql, ["unsafe"], "postgresAdapter takes what postgres(url) returns, or one of its transactions");
  return adapt(sql as Sql | TransactionSql) as Database<unknown> as Database<TransactionSql<Types>>;
}

function adapt(sql: Sql | TransactionSql): Database<TransactionSql> {
  expectVersion(isPostgres3(sql) || "transform" in sql.unsafe(""), "postgresAdapter", "postgres.js 3.4, or 4.2");
  // Both kinds of handle have `begin`.
  if ("savepoint" in sql) {
    return {
      capabilities: { listen: false, embedded: false, inTransaction: true },
      native: sql,
      ...(isPostgres3(sql) ? adaptTransaction3(sql) : adaptTransaction(sql)),
    };
  }
  expectVersion("reserve" in sql || "release" in sql, "postgresAdapter", "postgres.js 3.4");
  return {
    capabilities: { listen: true, embedded: false, inTransaction: false },
    pool: poolOf(sql, sql.options?.max),
    ...(isPostgres3(sql) ? adaptPool3(sql) : adaptPool(sql)),

    // The driver listens on a connection outside the pool, which reconnects by itself.
    async listen(channel, onNotify, onResume): Promise<Unlisten> {
      return (await sql.listen(channel, onNotify, onResume)).unlisten;
    },
  };
}

function adaptPool(sql: Sql): Database<TransactionSql> {
  return {
    query: queryOn(sql),
    // The result is wrapped in an object, because postgres.js would copy an array and await its items.
    transaction: async (fn, options) =>
      (await sql.begin(async (native) => ({ result: await runToCommit(native, fn, options) })).signal(options?.signal))
        .result,
  };
}

function adaptTransaction(sql: TransactionSql): Database<TransactionSql> {
  return {
    query: queryOn(sql),
    transaction: async (fn) =>
      (await sql.savepoint(async (native) => ({ result: await fn({ native, query: queryOn(native) }) }))).result,
  };
}

/** Runs `fn`, and corrects the two cases in which `begin` disagrees with Postgres about whether to commit. */
async function runToCommit<Types extends CustomTypes, Result>(
  native: TransactionSql<Types>,
  fn: (tx: Transaction<TransactionSql<Types>>) => Promise<Result>,
  options: CallOptions | undefined,
): Promise<Result> {
  const query = queryOn(native);
  const { rollback } = native;
  let rolledBack = false;
  let recovered = false;
  native.rollback = () => {
    rolledBack = true;
    return rollback();
  };

  const result = await fn({
    native,
    query(text, params) {
      recovered ||= ROLLBACK_TO_SAVEPOINT.test(text);
      return query(text, params, options);
    },
    script: (text) => native.unsafe(text).simple().signal(options?.signal).execute(),
    pipelines: true,
  });

  // After `native.rollback()`, `begin` would resolve as if it had committed.
  if (rolledBack) throw notCommitted();

  // `begin` rolls back if any statement failed, even one that ROLLBACK TO has undone. So commit here, and leave it an
  // empty transaction to roll back. A statement is sent one microtask after `execute`: nothing gets between the two.
  if (recovered) {
    const commit = native.unsafe("COMMIT AND CHAIN").signal(options?.signal).execute();
    const [{ command }] = await Promise.all([commit, Promise.resolve().then(rollback)]);
    if (command !== "COMMIT") throw notCommitted();
  }
  return result;
}
