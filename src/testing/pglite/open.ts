import type { Transaction } from "@electric-sql/pglite";
import { pgliteAdapter } from "../../../adapters/pglite.ts";
import { Closer, type Sandbox } from "../sandbox.ts";
import { boot } from "./boot.ts";
import type { Connection } from "./connection.ts";
import { SCHEMA } from "./slots.ts";
import { viewOf } from "./view.ts";

let shared: Promise<Connection> | undefined;

/** A test that hung inside a transaction keeps its PGlite for ever. Later tests get another, and so still run. */
async function sharedConnection(): Promise<Connection> {
  for (;;) {
    const booting = shared ??= boot();
    const connection = await booting.catch((error: unknown) => {
      shared = undefined;
      throw error;
    });
    if (!connection.stalled) return connection;
    if (shared === booting) shared = undefined;
  }
}

/** A sandbox in this process's PGlite. */
export async function openInPglite(): Promise<Sandbox<Transaction>> {
  const connection = await sharedConnection();
  const slot = await connection.take();
  // Consumers know these words for a driver that has been closed, and stop.
  const closer = new Closer("PGlite is closed, along with its harness");
  let closing: Promise<void> | undefined;
  function close(): Promise<void> {
    closer.close();
    return closing ??= connection.free(slot);
  }

  const pglite = viewOf(connection, slot, closer, close);
  const database = pgliteAdapter(pglite);
  return { schema: SCHEMA, database, clientDatabase: database, pglite, runScript: (sql) => pglite.exec(sql), close };
}
