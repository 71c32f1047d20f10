import type { Transaction } from "@electric-sql/pglite";
import { pgliteAdapter } from "../../../adapters/pglite.ts";
import { Closer, type Sandbox } from "../sandbox.ts";
import { boot } from "./boot.ts";
import { type Connection, Stalled } from "./connection.ts";
import { SCHEMA, type Slot } from "./slots.ts";
import { viewOf } from "./view.ts";

let shared: Promise<Connection> | undefined;

/** A test that hung inside a transaction keeps its PGlite for ever. Later tests get another, and so still run. */
async function takeSlot(): Promise<{ connection: Connection; slot: Slot }> {
  for (;;) {
    const booting = shared ??= boot();
    try {
      const connection = await booting;
      return { connection, slot: await connection.take() };
    } catch (error) {
      if (shared === booting) shared = undefined;
      if (!(error instanceof Stalled)) throw error;
    }
  }
}

/** A sandbox in this process's PGlite. */
export async function openInPglite(): Promise<Sandbox<Transaction>> {
  const { connection, slot } = await takeSlot();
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
