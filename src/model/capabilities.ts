/** Reads what an adapter declares. Nothing else in the library infers a capability from an adapter's properties. */
import type { Capabilities, Database } from "./database.ts";
import { invalidArgument, type PgTopicError } from "./errors.ts";

/** Throws `INVALID_ARGUMENT` for a declaration that is incomplete, or that the adapter contradicts. */
export function capabilitiesOf(database: Database): Capabilities {
  const derived = {
    listen: typeof database.listen === "function",
    embedded: Boolean(database.embedded),
    inTransaction: "native" in database,
  };
  const declared = database.capabilities;
  // Adapters written for 0.1.0 declare nothing.
  if (declared === undefined) return derived;

  // Unknown names are ignored, so that an adapter written for a later release still works with this one.
  for (const name of Object.keys(derived) as (keyof Capabilities)[]) {
    if (typeof declared?.[name] === "boolean") continue;
    throw invalidAdapter(`${name} is not true or false`, "Declare all of listen, embedded and inTransaction.");
  }
  if (declared.listen && !derived.listen) {
    throw invalidAdapter("listen is true, but it has no listen method", "Add the method, or declare listen: false.");
  }
  if (database.embedded !== undefined && declared.embedded !== derived.embedded) {
    throw invalidAdapter(
      `embedded is ${declared.embedded}, but its embedded property is ${derived.embedded}`,
      "Remove the property: the declaration replaces it.",
    );
  }
  if (declared.inTransaction !== derived.inTransaction) {
    throw invalidAdapter(
      `inTransaction is ${declared.inTransaction}, but it has ${derived.inTransaction ? "a" : "no"} native property`,
      "An adapter of a transaction declares inTransaction: true and has the driver's handle in native. An adapter " +
        "of a pool does neither.",
    );
  }
  return declared;
}

/**
 * Adds a declaration that a spread does not copy. A wrapper such as `{ ...adapter, listen: undefined }` is another
 * adapter, and would contradict the original's declaration.
 */
export function withCapabilities<Native>(capabilities: Capabilities, database: Database<Native>): Database<Native> {
  return Object.defineProperty(database, "capabilities", { value: capabilities, writable: true, configurable: true });
}

function invalidAdapter(problem: string, hint: string): PgTopicError {
  return invalidArgument(`Invalid adapter: capabilities.${problem}`, hint);
}
