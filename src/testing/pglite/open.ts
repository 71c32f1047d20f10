import type { Extensions, Transaction } from "@electric-sql/pglite";
import { pgliteAdapter } from "../../../adapters/pglite.ts";
import { HarnessError } from "../errors.ts";
import { Closer, type Sandbox } from "../sandbox.ts";
import { poolFor } from "./pool.ts";
import { SCHEMA } from "./reset.ts";
import { MAX_SET_ASIDE, setAside } from "./set-aside.ts";
import { Turns } from "./turns.ts";
import { viewOf } from "./view.ts";

/** A sandbox in one of this process's PGlites. */
export async function openInPglite(extensions: Extensions = {}): Promise<Sandbox<Transaction>> {
  const pool = poolFor(extensions);
  const lent = await pool.take();
  const turns = new Turns(() => lent.engine.pglite.isInTransaction());
  // Consumers know these words for a driver that has been closed, and stop.
  const closer = new Closer("PGlite is closed, along with its harness");
  let closing: Promise<void> | undefined;
  function close(): Promise<void> {
    closer.close();
    return closing ??= turns.take(() => pool.giveBack(lent));
  }

  const pglite = viewOf(lent.engine, turns, closer, close);
  const database = pgliteAdapter(pglite);
  return {
    schema: SCHEMA,
    database,
    clientDatabase: database,
    pglite,
    setUp: async (work) => void await work(),
    runScript: (sql) => pglite.exec(sql),
    openTransaction: (fn) =>
      setAside(pglite, (native) => fn({ native, query: pgliteAdapter(native).query })).catch(explainUnprepared),
    close,
  };
}

function explainUnprepared(error: unknown): never {
  const { code, message } = Object(error);
  if (code === "53200" && /prepared transactions/.test(message)) {
    throw new HarnessError(`PGlite holds at most ${MAX_SET_ASIDE} open transactions. End one first.`, { cause: error });
  }
  if (code !== "0A000" || !/cannot PREPARE/.test(message)) throw error;
  throw new HarnessError(
    `PGlite holds a transaction open by preparing it, and Postgres ${message}. Call pg_notify() in place of NOTIFY, ` +
      "use no temporary table in it, or run this test on a server.",
    { cause: error },
  );
}
