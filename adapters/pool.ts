import type { Pool } from "../src/model/database.ts";

const pools = new WeakMap<object, Pool>();

/** The same object for each adapter of one driver's pool. Undefined if the driver does not tell its size. */
export function poolOf(driverPool: object, size: unknown): Pool | undefined {
  if (!pools.has(driverPool) && Number(size) >= 1) pools.set(driverPool, { size: Number(size) });
  return pools.get(driverPool);
}
