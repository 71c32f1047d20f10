/** A sandbox in a database that the test supplies: one schema for the library, and one for the application. */
import { createContext } from "../client-options.ts";
import type { CallOptions, Database, Transaction } from "../model/database.ts";
import { invalidArgument } from "../model/errors.ts";
import { isLockTimeout } from "../postgres/database-errors.ts";
import { RELEASE } from "../postgres/install/release.ts";
import { ownTransaction } from "../postgres/retry.ts";
import { execute } from "../postgres/sql.ts";
import { performance } from "../util/timers.ts";
import { releasePlansSql, vacuumCatalogs } from "./embedded-upkeep.ts";
import { endlessLockWait, explainLockTimeout, type OpenTransaction } from "./open-transaction.ts";
import { prepareSchema } from "./prepare.ts";
import { Closer, type Sandbox } from "./sandbox.ts";
import { explainHiddenExtension, extensionSchemas, OWN_PREFIX, refuseSharedRows } from "./shared-schemas.ts";

/** A wait that lasts this long is taken to be endless. It is less than the five seconds of Jest, Vitest and Bun. */
const LOCK_WAIT_MS = 2000;

export async function openInDatabase<Native>(given: Database<Native>): Promise<Sandbox<Native>> {
  const schema = `${OWN_PREFIX}${crypto.randomUUID().replaceAll("-", "").slice(0, 16)}`;
  const appSchema = `${schema}_app`;
  const context = createContext(given, { schema }, RELEASE);
  const { capabilities } = context;
  if (capabilities.inTransaction) {
    throw invalidArgument("Invalid harness options: database is a transaction", "Pass the adapter of a pool.");
  }
  const extensions = await ownTransaction(context, extensionSchemas);
  const searchPath = [appSchema, ...extensions.filter(({ safe }) => safe).map(({ name }) => name)].join(", ");
  const sharedRows = capabilities.embedded ? await refuseSharedRows(given, schema) : undefined;
  const closer = new Closer("The harness is closed");
  let heldOpen = 0;

  // A pool shares its connections, so `search_path` can be set only per transaction. It leaves out every schema
  // that has tables, or a test's DROP TABLE IF EXISTS could reach one that is not the test's.
  async function transaction<Result>(
    fn: (tx: Transaction<Native>) => Promise<Result>,
    options?: CallOptions,
  ): Promise<Result> {
    closer.assertOpen();
    return await given.transaction(async (tx) => {
      await tx.query(`SET LOCAL search_path = ${searchPath}`);
      if (heldOpen === 0) return await closer.race(() => fn(tx));
      await tx.query(`SET LOCAL lock_timeout = ${LOCK_WAIT_MS}`);
      return await closer.race(() => fn(explainingLockWaits(tx, schema)));
    }, options);
  }

  function openTransaction<Result>(
    fn: (tx: Transaction<Native>) => Result | Promise<Result>,
  ): Promise<OpenTransaction<Result>> {
    if (capabilities.embedded) {
      throw invalidArgument(
        "openTransaction cannot hold a transaction open in a PGlite of your own",
        "Leave database out, and give createHarness your extensions.",
      );
    }
    const rollback = new Error("The test rolled the transaction back");
    return new Promise((resolve, reject) => {
      const ended: Promise<void> = transaction(async (tx) => {
        const result = await fn(tx);
        // This fails in an aborted transaction.
        await tx.query("SET LOCAL idle_in_transaction_session_timeout = 0");
        heldOpen++;
        await new Promise<void>((commit, abort) =>
          resolve({
            result,
            commit: () => (commit(), ended),
            rollback: () => (abort(rollback),
              ended.catch((error) => error === rollback ? undefined : Promise.reject(error))),
          })
        ).finally(() => heldOpen--);
      });
      ended.catch(reject);
    });
  }

  const listen = capabilities.listen ? given.listen!.bind(given) : undefined;
  const adapter = (query: Database["query"]): Database<Native> => ({
    capabilities,
    query,
    transaction,
    listen,
    pool: given.pool,
  });
  const queryInTransaction: Database["query"] = (text, params, options) =>
    transaction((tx) => tx.query(text, params), options);
  const sandbox: Sandbox<Native> = {
    schema,
    database: adapter(queryInTransaction),
    clientDatabase: adapter((text, params, options) =>
      // VACUUM cannot run in a transaction.
      heldOpen === 0 || /^\s*VACUUM\b/.test(text)
        ? given.query(text, params, options)
        : queryInTransaction(text, params, options)
    ),
    openTransaction,
    pglite: undefined,
    async setUp(work): Promise<void> {
      try {
        await work();
      } catch (error) {
        throw explainHiddenExtension(error, extensions);
      }
      await sharedRows?.setUp();
    },
    // An adapter runs one statement at a time, and EXECUTE runs many.
    runScript: (sql) =>
      transaction(async (tx) => {
        await execute(tx, "SELECT set_config('pgtopic.script', $1, true) AS script", [sql]);
        await execute(tx, "DO $$ BEGIN EXECUTE current_setting('pgtopic.script'); END $$");
      }),
    async close(): Promise<void> {
      closer.close();
      await ownTransaction(context, async (tx) => {
        await execute(tx, "SET LOCAL client_min_messages = warning");
        if (capabilities.embedded) await execute(tx, releasePlansSql(schema));
        await execute(tx, `DROP SCHEMA IF EXISTS ${appSchema}, ${schema} CASCADE`);
      });
      await sharedRows?.closed();
      if (capabilities.embedded) await vacuumCatalogs(given);
    },
  };

  await ownTransaction(context, (tx) => execute(tx, `CREATE SCHEMA ${appSchema}`));
  try {
    await prepareSchema(given, schema);
  } catch (error) {
    await sandbox.close().catch(() => {});
    throw error;
  }
  return sandbox;
}

function explainingLockWaits<Native>(tx: Transaction<Native>, schema: string): Transaction<Native> {
  return {
    native: tx.native,
    query<Row>(text: string, params?: unknown[]): Promise<{ rows: Row[] }> {
      const sentAt = performance.now();
      return tx.query<Row>(text, params).catch((error: unknown) => {
        const endless = isLockTimeout(error) && performance.now() - sentAt >= LOCK_WAIT_MS;
        throw endless ? endlessLockWait() : explainLockTimeout(error, text, schema);
      });
    },
  };
}
