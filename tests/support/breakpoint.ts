import type { ClientOptions, Database } from "pgtopic";
import type { Operation } from "../../src/postgres/context.ts";
import { createContext } from "../../src/client-options.ts";
import { clientOf } from "../../src/client.ts";
import { RELEASE } from "../../src/postgres/install/release.ts";

export type Breakpoint = ReturnType<typeof breakpoint>;

/**
 * Pauses a client each time that it is about to run `operation`, until `action` has ended. If `action` throws, the
 * operation fails with that error. Pass it as the third argument of a fixture's `newClient`.
 */
export function breakpoint(operation: Operation, action: (hit: number) => unknown = () => {}) {
  let hits = 0;
  async function before(reached: Operation) {
    if (reached === operation) await action(++hits);
  }
  return {
    hits: () => hits,
    client: (database: Database, options: ClientOptions) =>
      clientOf({ ...createContext(database, options, RELEASE), before }),
  };
}
