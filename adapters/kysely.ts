import type {
  CompiledQuery,
  ControlledTransaction,
  Kysely,
  KyselyPlugin,
  Transaction as KyselyTransaction,
} from "kysely";
import type { Database, Queryable } from "../src/model/database.ts";
import { expectMethods, expectVersion } from "./expect.ts";
import { transactionEnded } from "./fence.ts";
import { adaptOrm, adaptOrmTransaction, type OrmOptions } from "./orm.ts";
import { rethrowWithCode } from "./pg-client.ts";
import { inScope, type Scope } from "./scope.ts";

/**
 * Adapts a Kysely database or transaction on Postgres or PGlite. `tx.native` is a Kysely transaction, and
 * `kyselyAdapter(trx)` fits a `tx` option. pgtopic's own statements bypass Kysely's plugins.
 */
export function kyselyAdapter<Tables, Savepoints extends string[]>(
  trx: ControlledTransaction<Tables, Savepoints>,
): Database<KyselyTransaction<Tables>>;
// TypeScript infers the wrong tables from a subclass, so each has an overload.
export function kyselyAdapter<Tables>(trx: KyselyTransaction<Tables>): Database<KyselyTransaction<Tables>>;
export function kyselyAdapter<Tables>(db: Kysely<Tables>, options?: OrmOptions): Database<KyselyTransaction<Tables>>;
export function kyselyAdapter<Tables>(db: Kysely<Tables>, options?: OrmOptions): Database<KyselyTransaction<Tables>> {
  expectMethods(
    db,
    ["selectFrom", "executeQuery"],
    "kyselyAdapter takes a Kysely instance, or one of its transactions",
  );
  expectVersion("startTransaction" in db, "kyselyAdapter", "Kysely 0.28.11");
  if (db.isTransaction) return adaptOrmTransaction(db as KyselyTransaction<Tables>, queryOn(db));
  return adaptOrm({
    query: queryOn(db),
    transaction: (fn, call) =>
      inScope(
        {
          begin: (body) => db.transaction().execute((trx) => body(trx).catch(rethrowWhenIdle(trx))).catch(rethrow),
          adapt: (trx: KyselyTransaction<Tables>, scope) => ({
            native: trx.withPlugin(fence(scope)),
            query: queryOn(trx),
          }),
        },
        fn,
        call,
      ),
  }, options);
}

/** Not every version of Kysely refuses a statement that is sent during the rollback. */
function fence(scope: Scope): KyselyPlugin {
  return {
    transformQuery({ node }): typeof node {
      if (!scope.isOpen) throw transactionEnded();
      return node;
    },
    transformResult: ({ result }) => Promise.resolve(result),
  };
}

/** In those versions ROLLBACK also overtakes the statements that wait for the connection. An empty one does not. */
function rethrowWhenIdle<Tables>(trx: Kysely<Tables>): (error: unknown) => Promise<never> {
  return async (error) => {
    await queryOn(trx)("").catch(() => {});
    throw error;
  };
}

function queryOn<Tables>(db: Kysely<Tables>): Queryable["query"] {
  const plain = db.withoutPlugins();
  return async <Row>(sql: string, parameters: unknown[] = []) => {
    // As `CompiledQuery.raw` makes it. Importing that would load Kysely, which from 0.29 has no CommonJS build.
    const compiled: CompiledQuery<Row> = {
      sql,
      parameters,
      query: { kind: "RawNode", sqlFragments: [sql], parameters: [] },
      queryId: { queryId: "pgtopic" },
    };
    return { rows: (await plain.executeQuery(compiled).catch(rethrow)).rows };
  };
}

/** Kysely passes on the driver's error. PGlite's lists the parameters, from where payloads would reach logs. */
function rethrow(error: unknown): never {
  if (/^Transaction is already /.test(Object(error).message)) throw transactionEnded();
  if (error instanceof Error) Reflect.deleteProperty(error, "params");
  rethrowWithCode(error);
}

export type { OrmOptions };
