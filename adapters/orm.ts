/** What the adapters of ORMs that hide their driver have in common. */
import { capabilitiesOf } from "../src/model/capabilities.ts";
import type { Database, Queryable } from "../src/model/database.ts";
import { inSavepoint } from "./fence.ts";

export interface OrmOptions {
  /**
   * An adapter of the pool or the PGlite that the ORM runs on, such as `pgAdapter(pool)`. Statements outside
   * transactions then go straight to it, and consumers are woken by `LISTEN`. Without it they only poll.
   */
  driver?: Database | undefined;
}

/** Transactions always go through the ORM, so that `native` is its own. */
export function adaptOrm<Native>(
  orm: Pick<Database<Native>, "query" | "transaction">,
  { driver }: OrmOptions = {},
): Database<Native> {
  if (driver === undefined) return { ...orm, capabilities: { listen: false, embedded: false, inTransaction: false } };
  if (!driver?.capabilities || driver.capabilities.inTransaction) {
    throw new TypeError(
      "driver must be an adapter of a whole database, such as pgAdapter(pool) or pgliteAdapter(pglite).",
    );
  }
  const capabilities = capabilitiesOf(driver);
  return {
    capabilities,
    query: (...args) => driver.query(...args),
    transaction: orm.transaction,
    pool: driver.pool,
    ...(capabilities.listen && { listen: (...args) => driver.listen!(...args) }),
  };
}

/** For a transaction whose handle refuses statements after its end by itself. A savepoint shares that handle. */
export function adaptOrmTransaction<Native>(native: Native, query: Queryable["query"]): Database<Native> {
  return {
    capabilities: { listen: false, embedded: false, inTransaction: true },
    native,
    query,
    transaction: (fn) => inSavepoint({ query }, (own) => ({ native, query: own.query }), fn),
  };
}
