/** Reads what an adapter declares. Nothing else in the library infers a capability from an adapter's properties. */
import type { Capabilities, Database } from "./database.ts";
import { invalidArgument, type PgTopicError } from "./errors.ts";

/** Throws `INVALID_ARGUMENT` for a declaration that is incomplete, or that the adapter contradicts. */
export function capabilitiesOf(database: Database): Capabilities {
  const defaults: Capabilities = {
    listen: typeof database.listen === "function",
    embedded: false,
    inTransaction: "native" in database,
  };
  const { capabilities: declared = defaults } = database;
  for (const name of Object.keys(defaults) as (keyof Capabilities)[]) {
    if (typeof declared?.[name] === "boolean") continue;
    throw invalidAdapter(`${name} is not true or false`, "Declare all of listen, embedded and inTransaction.");
  }
  // Taken for a server, an embedded database would wait for a second connection for ever.
  if ("embedded" in database && database.embedded && !declared.embedded) {
    throw invalidAdapter(
      "embedded is not true, but it has an embedded property",
      "Replace the property with capabilities: { listen, embedded, inTransaction }.",
    );
  }
  if (declared.inTransaction !== defaults.inTransaction) {
    throw invalidAdapter(
      `inTransaction is ${declared.inTransaction}, but it has ${defaults.inTransaction ? "a" : "no"} native property`,
      "An adapter of a transaction declares inTransaction: true and has the driver's handle in native. An adapter " +
        "of a pool does neither.",
    );
  }
  // A wrapper such as `{ ...adapter, listen: undefined }` copies the declaration, and takes the method away.
  return declared.listen && !defaults.listen ? { ...declared, listen: false } : declared;
}

function invalidAdapter(problem: string, hint: string): PgTopicError {
  return invalidArgument(`Invalid adapter: capabilities.${problem}`, hint);
}
