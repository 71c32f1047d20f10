import type { Extensions, PGlite, Transaction as PGliteTransaction } from "@electric-sql/pglite";
import * as v from "valibot";
import type { GroupWorker } from "../app/worker.ts";
import { type Client, clientOf } from "../client.ts";
import { type ClientOptions, createContext } from "../client-options.ts";
import type { Consumer } from "../consume/consumer.ts";
import type { Handler } from "../consume/handler.ts";
import type { Pulled } from "../consume/pull.ts";
import { check } from "../model/check.ts";
import type { Database, Transaction } from "../model/database.ts";
import { invalidArgument } from "../model/errors.ts";
import type { LogFields, Logger, LogLevel } from "../model/logger.ts";
import { RELEASE } from "../postgres/install/release.ts";
import { options, time } from "../util/checks.ts";
import { kindOf } from "../util/kinds.ts";
import { within } from "../util/timers.ts";
import { type Clock, startClock } from "./clock.ts";
import { type Expectations, expectations } from "./expectations.ts";
import { openInDatabase } from "./given-database.ts";
import { Lockstep } from "./lockstep.ts";
import { endingOnce, type OpenTransaction } from "./open-transaction.ts";
import { openInPglite } from "./pglite/open.ts";
import { lastTurn, useRealTimers } from "./real-timers.ts";
import {
  checkConsumer,
  type ConsumerRun,
  type Matched,
  type RunOptions,
  type RunResult,
  runUntilIdle,
} from "./run-until-idle.ts";
import type { Sandbox } from "./sandbox.ts";

export interface HarnessOptions<Native = PGliteTransaction, Embedded = PGlite> {
  /** Runs the test in this database, in two schemas that `close` drops again. Default: a PGlite in this process. */
  database?: Database<Native>;
  /** Creates the application's own tables: SQL with any number of statements, or a function. */
  setup?: string | ((database: Database<Native>, harness: Harness<Native, Embedded>) => unknown);
  /** PGlite's extensions, such as `{ citext }`, which `CREATE EXTENSION` can then install. Not with `database`. */
  extensions?: Extensions;
  /** Where the clock starts: a `Date`, ISO text or epoch milliseconds. Default: the real time. */
  now?: Date | string | number;
  /** For `harness.client`. Without a `logger`, its lines go only to `harness.logs`. */
  client?: Omit<ClientOptions, "schema">;
}

export interface LogLine {
  level: LogLevel;
  message: string;
  fields: LogFields;
}

export interface Harness<Native = PGliteTransaction, Embedded = PGlite> extends Expectations, AsyncDisposable {
  readonly client: Client<Native>;
  /** Plain table names are this harness's own, here and in every `tx`. */
  readonly database: Database<Native>;
  /** The same, for code that wants the driver. `undefined` when a database was given. */
  readonly pglite: Embedded;
  /** The library's schema, for a client that the application makes itself. On the harness's own PGlite, `"pgtopic"`. */
  readonly schema: string;
  readonly clock: Clock;
  /** What `client` has logged. */
  readonly logs: readonly LogLine[];

  /** Registers the worker's topics and drains its groups on one clock, until none has anything left to wait for. */
  runUntilIdle(worker: GroupWorker, options?: RunOptions): Promise<RunResult>;
  /** Drains several consumers on one clock, in order of time. The result is their sum. */
  runUntilIdle<const Consumers extends readonly [unknown, ...unknown[]]>(
    runs: { readonly [Index in keyof Consumers]: ConsumerRun<Consumers[Index]> },
    options?: RunOptions,
  ): Promise<RunResult>;
  /** The same, for a list in a variable, which has lost its items' positions. */
  runUntilIdle<Run>(runs: readonly Run[] & readonly NoInfer<Matched<Run>>[], options?: RunOptions): Promise<RunResult>;
  /** Drains, moving the clock over each retry, delay and lease, until the group has nothing left to wait for. */
  runUntilIdle<Received, Context>(
    consumer: Consumer<Received, Context>,
    handler: Handler<NoInfer<Received>, NoInfer<Context>>,
    options?: RunOptions,
  ): Promise<RunResult>;
  /** Claims what is due, then dies without settling. The messages come again when the clock passes their lease. */
  crash<Received>(consumer: Pick<Consumer<Received>, "pull">): Promise<Pulled<Received>>;
  /** Runs `fn` in a transaction, and leaves that open while the test goes on. If `fn` rejects, it is rolled back. */
  openTransaction<Result>(fn: (tx: Transaction<Native>) => Result | Promise<Result>): Promise<OpenTransaction<Result>>;
  /** Stops the client's consumers, rolls back what is still open, and removes all that the test made. */
  close(): Promise<void>;
}

/** A handler that is stuck should fail its own test, not hold up the next ones. */
const CLOSE_GRACE_MS = 1000;

/** An isolated, migrated database with a client on it, and a clock that stands still. */
export function createHarness(options?: HarnessOptions & { database?: undefined }): Promise<Harness>;
export function createHarness<Native>(
  options: HarnessOptions<Native, undefined> & { database: Database<Native> },
): Promise<Harness<Native, undefined>>;
export function createHarness(
  options: HarnessOptions<unknown, PGlite | undefined>,
): Promise<Harness<unknown, PGlite | undefined>>;
export async function createHarness(given: unknown = {}): Promise<Harness<unknown, PGlite | undefined>> {
  const { database, extensions, setup, now, client } = checkOptions(given);
  if (database !== undefined && extensions !== undefined) {
    throw invalidArgument(
      "Invalid harness options: extensions are for the harness's own PGlite, and a database was given",
      "Leave database out, or install the extensions in it.",
    );
  }
  await useRealTimers();
  const sandbox = await (database === undefined ? openInPglite(extensions) : openInDatabase(database));
  let harness: Harness<unknown, PGlite | undefined> | undefined;
  try {
    harness = await harnessOn(sandbox, now, client);
    const { database } = harness;
    await sandbox.setUp(() => typeof setup === "string" ? sandbox.runScript(setup) : setup?.(database, harness!));
    return harness;
  } catch (error) {
    await (harness ?? sandbox).close().catch(() => {});
    throw error;
  }
}

type AnyOptions = HarnessOptions<unknown, PGlite | undefined>;

function checkOptions(
  given: unknown,
): Pick<AnyOptions, "database" | "extensions" | "setup"> & { now: Date; client: ClientOptions } {
  const toDate = (
    now: unknown,
  ): Date => (typeof now === "string" || typeof now === "number" ? new Date(now) : now as Date);
  return check(
    options({
      database: v.optional(v.any()),
      extensions: v.optional(v.pipe(
        v.custom<Extensions>((all) => kindOf(all) === "Object", "must be an object such as { citext }"),
        v.check((all) => Object.values(all).every(isExtension), "must hold PGlite extensions, as in { citext }"),
      )),
      setup: v.optional(v.custom<AnyOptions["setup"]>(
        (setup) => typeof setup === "string" || typeof setup === "function",
        "must be SQL text or a function",
      )),
      now: v.optional(v.pipe(v.unknown(), v.transform(toDate), time()), Date.now()),
      client: v.optional(
        v.custom<ClientOptions>(
          (client) => typeof client === "object" && client !== null && !("schema" in client),
          "must be client options, without a schema",
        ),
        {},
      ),
    }),
    given,
    "harness options",
  );
}

function isExtension(value: unknown): boolean {
  return typeof Object(value).setup === "function" || kindOf(value) === "URL";
}

async function harnessOn(
  sandbox: Sandbox,
  now: Date,
  clientOptions: ClientOptions,
): Promise<Harness<unknown, PGlite | undefined>> {
  const { schema, database, clientDatabase, pglite } = sandbox;
  const logs: LogLine[] = [];
  const logger = recordTo(logs, clientOptions.logger);
  const context = createContext(clientDatabase, { ...clientOptions, schema, logger }, RELEASE);
  const client = clientOf(context);
  const { clock, step, forget } = await startClock(context, client, now);
  const runHost = { database: clientDatabase, schema, now: clock.now, lockstep: new Lockstep(step) };

  let closing: Promise<void> | undefined;
  // A consumer may have yielded just before it stopped, and Deno fails a test that leaves that pending.
  const close = (): Promise<void> =>
    closing ??= within(CLOSE_GRACE_MS, client.close(), () => {}).finally(forget).finally(() => sandbox.close()).then(
      lastTurn,
    );

  return {
    ...expectations(client),
    client,
    database,
    pglite,
    schema,
    clock,
    logs,
    runUntilIdle: (...args: unknown[]) => runUntilIdle(runHost, ...args),
    crash: async (consumer) => await checkConsumer(consumer).pull(),
    async openTransaction(fn) {
      if (typeof fn === "function") return endingOnce(await sandbox.openTransaction(fn));
      throw invalidArgument(
        "Invalid openTransaction argument",
        "Pass a function: (tx) => orders.produce(order, { tx }).",
      );
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}

export function recordTo(logs: LogLine[], also: Logger | undefined): Logger {
  const record = (level: LogLevel) => (message: string, fields: LogFields): void => {
    logs.push({ level, message, fields });
    also?.[level]?.(message, fields);
  };
  return { debug: record("debug"), info: record("info"), warn: record("warn"), error: record("error") };
}
