import * as v from "valibot";
import { capabilitiesOf } from "./model/capabilities.ts";
import { check, nameText, schemaName } from "./model/check.ts";
import type { Database } from "./model/database.ts";
import { invalidArgument } from "./model/errors.ts";
import type { ErrorListener } from "./model/handler-errors.ts";
import { LIMITS } from "./model/limits.ts";
import { createLog, type Logger } from "./model/logger.ts";
import type { Context } from "./postgres/context.ts";
import type { Release } from "./postgres/install/release.ts";
import { systemNames } from "./postgres/names.ts";
import { callback, duration, flag, integer, options } from "./util/checks.ts";
import type { Duration } from "./util/duration.ts";

export interface ClientOptions {
  /** The Postgres schema that holds everything. Default `"pgtopic"`. */
  schema?: string;
  /** This application's name, for histories and listings. Default `"unnamed"`. */
  identity?: string;
  /** Default: warnings and errors on the console. `{}` logs nothing. */
  logger?: Logger;
  /** The `onError` of each consumer that has none of its own. */
  onError?: ErrorListener;
  /** Whether producers `NOTIFY` and consumers `LISTEN`. Without it, consumers only poll. Default true. */
  notify?: boolean;
  /** The largest payload, as JSON. Default 1 MiB. */
  maxPayloadBytes?: number;
  /** How long a call keeps trying when the database cannot be reached. Default 5 seconds. */
  retryFor?: Duration;
  /** How long a statement of the library's own waits for a reply before it gives that connection up. Default 30 seconds. */
  queryTimeout?: Duration;
}

export function createContext<Native>(
  database: Database<Native>,
  given: ClientOptions,
  release: Release,
): Context<Native> {
  // PGlite has both methods too, but its transactions are not the contract's.
  if (typeof database?.query !== "function" || typeof database.transaction !== "function" || "exec" in database) {
    throw invalidArgument(
      "Invalid database: createClient takes what an adapter returns",
      "Wrap the driver: pgliteAdapter(pglite), postgresAdapter(sql), pgAdapter(pool), drizzleAdapter(db), " +
        "kyselyAdapter(db) or prismaAdapter(prisma).",
    );
  }
  const checked = check(
    options({
      schema: v.optional(schemaName(), "pgtopic"),
      identity: v.optional(nameText(), "unnamed"),
      logger: v.optional(v.custom<Logger>(
        (logger) => typeof logger === "object" && logger !== null,
        "must be an object with any of the methods debug, info, warn and error",
      )),
      onError: v.optional(callback<ErrorListener>()),
      notify: v.optional(flag(), true),
      maxPayloadBytes: v.optional(integer(1, LIMITS.payloadBytesCeiling), LIMITS.payloadBytes),
      retryFor: v.optional(duration(), "5s"),
      queryTimeout: v.optional(duration(1), "30s"),
    }),
    given,
    "client options",
  );
  return {
    database,
    capabilities: capabilitiesOf(database),
    release,
    schema: checked.schema,
    names: systemNames(checked.schema),
    identity: checked.identity,
    log: createLog(checked.logger),
    onError: checked.onError,
    notify: checked.notify,
    maxPayloadBytes: checked.maxPayloadBytes,
    retryForMs: checked.retryFor,
    queryTimeoutMs: checked.queryTimeout,
  };
}
