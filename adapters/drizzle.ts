import type { CallOptions, Database, Queryable, Transaction } from "../src/model/database.ts";
import { guardTransaction } from "./drizzle-guard.ts";
import { watchCheckout } from "./drizzle-pg.ts";
import { expectMethods, expectVersion } from "./expect.ts";
import { transactionEnded } from "./fence.ts";
import { adaptOrm } from "./orm.ts";
import { pgAdapter } from "./pg.ts";
import { adaptOpenTransaction, queryOn, rethrowWithCode } from "./pg-client.ts";
import { pgliteAdapter } from "./pglite.ts";
import { postgresAdapter } from "./postgres.ts";
import { queryOn as queryOnPostgres } from "./postgres-query.ts";
import { inScope, type Scope } from "./scope.ts";

/** What pgtopic uses of a Drizzle database or transaction. `Native` is its type of transaction. */
export interface DrizzleDatabase<Native> {
  readonly _: { readonly session: object };
  transaction<Result>(fn: (tx: Native) => Promise<Result>): Promise<Result>;
}

interface Driver {
  adapt(pool: never): Database;
  /** For a transaction of the caller's, which ends without notice. */
  join(connection: never): Queryable;
  /** For a transaction of the adapter's own. */
  query(connection: never, options?: CallOptions): Queryable["query"];
}

const DRIVERS = {
  pglite: { adapt: pgliteAdapter, join: pgliteAdapter, query: (tx) => pgliteAdapter(tx).query },
  postgres: {
    adapt: postgresAdapter,
    join: postgresAdapter,
    query(sql, options) {
      const query = queryOnPostgres(sql);
      return (text, params) => query(text, params, options);
    },
  },
  pg: { adapt: pgAdapter, join: adaptOpenTransaction, query: queryOn },
} satisfies Record<string, Driver>;

/** What is behind each guarded transaction that this adapter has given out. */
const guarded = new WeakMap<object, { tx: unknown; scope: Scope }>();

/**
 * Adapts a Drizzle database or transaction on PGlite, postgres.js or node-postgres. `tx.native` is a Drizzle
 * transaction, and `drizzleAdapter(tx)` fits a `tx` option.
 *
 * pgtopic's own statements go straight to the driver, bypassing Drizzle's logger and cache.
 */
export function drizzleAdapter<Native>(db: DrizzleDatabase<Native>): Database<Native> {
  expectMethods(
    db,
    ["select", "transaction"],
    "drizzleAdapter takes what drizzle(…) returns, or one of its transactions",
  );
  const isTransaction = "rollback" in db;
  const client = (isTransaction ? connectionOf(db) : Object(db).$client) as never;
  const driver = driverOf(db, client);
  const { tx: unguarded = db, scope: parent } = guarded.get(db) ?? {};

  function transaction<Result>(
    fn: (tx: Transaction<Native>) => Promise<Result>,
    options?: CallOptions,
  ): Promise<Result> {
    return inScope(
      {
        begin: (body) => begin(body, options).catch(rethrowUnwrapped),
        adapt(tx: Native, scope): Transaction<Native> {
          const nest = (inner: (tx: Native) => Promise<unknown>): Promise<unknown> =>
            drizzleAdapter(native as DrizzleDatabase<Native>).transaction((savepoint) => inner(savepoint.native));
          const native = guardTransaction(tx as object, scope, nest);
          guarded.set(native, { tx, scope });
          return { native: native as Native, query: driver.query(connectionOf(tx) as never, options) };
        },
        within: isTransaction ? { scope: parent } : undefined,
        isPostgresJs: driver === DRIVERS.postgres,
      },
      fn,
      options,
    );
  }

  async function begin(body: (tx: Native) => Promise<void>, options: CallOptions | undefined): Promise<unknown> {
    if (parent && !parent.isOpen) throw transactionEnded();
    if (driver !== DRIVERS.pg || isTransaction) {
      return await (unguarded as DrizzleDatabase<Native>).transaction(body);
    }
    return await watchCheckout(client, options?.signal, (entered) =>
      db.transaction((tx) => {
        entered(connectionOf(tx));
        return body(tx);
      }));
  }

  if (!isTransaction) {
    const pool = driver.adapt(client);
    return adaptOrm({ query: pool.query, transaction }, { driver: pool });
  }
  const query = parent ? driver.query(client) : driver.join(client).query;
  return {
    capabilities: { listen: false, embedded: driver === DRIVERS.pglite, inTransaction: true },
    native: db as Native,
    query: (text, params) => parent ? parent.send(() => query(text, params)) : query(text, params),
    transaction,
  };
}

function driverOf(db: DrizzleDatabase<unknown>, client: unknown): Driver {
  const has = (method: string): boolean => typeof Object(client)[method] === "function";
  if (has("exec") && has("query")) return DRIVERS.pglite;
  if (has("unsafe") && has("typed")) return DRIVERS.postgres;
  if (has("connect") && has("query")) return DRIVERS.pg;
  const kind = db._.session.constructor.name;
  expectVersion(
    client !== undefined || !/^(Pglite|PostgresJs|NodePg)Session$/.test(kind),
    "drizzleAdapter",
    "Drizzle 0.36",
  );
  throw new TypeError(`drizzleAdapter cannot use a ${kind}. Use Drizzle on PGlite, postgres.js or node-postgres.`);
}

/**
 * The one thing that is read from outside Drizzle's public API. `tx.execute` will not do: it would put payloads in
 * Drizzle's log, and on node-postgres it commits a statement that is sent after the transaction's rollback.
 */
function connectionOf(tx: unknown): unknown {
  return Object((tx as DrizzleDatabase<unknown>)._.session).client;
}

/** For a failure of Drizzle's own BEGIN or COMMIT. */
function rethrowUnwrapped(error: unknown): never {
  rethrowWithCode(error instanceof Error && "params" in error && error.cause ? error.cause : error);
}
