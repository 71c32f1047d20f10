/** Sends one statement through postgres.js 3 or 4. */
import type { Sql } from "postgres";
import type { CallOptions, Database, Queryable } from "../src/model/database.ts";

type Handle = Pick<Sql, "unsafe" | "typed">;

const UNCAST_PARAMETER = /\$\d+(?!\d|::text\b(?!\s*\[|\s+array))/i;
const TEXT_OID = 25;

/** A query is sent only when it is awaited. */
export function isPostgres3(sql: Pick<Sql, "unsafe">): boolean {
  return !("signal" in sql.unsafe(""));
}

/** Hands the statement to the driver before it returns, so statements are sent in the order of the calls. */
export function queryOn(sql: Handle): Database["query"] {
  if (isPostgres3(sql)) return queryOn3(sql);
  return async <Row>(text: string, params: unknown[] = [], options?: CallOptions) => {
    // Given their type, the driver sends parameters without asking the server first, which saves a round trip.
    const isText = (param: unknown): boolean => typeof param === "string" || param === null;
    if (params.every(isText) && !UNCAST_PARAMETER.test(text)) {
      params = params.map((param) => sql.typed(param, TEXT_OID));
    }
    // `unsafe` prepares only on request, and `transform(false)` turns off a pool's `postgres.camel` and the like.
    const rows = await sql.unsafe(text, params as string[], { prepare: true, simple: false }).transform(false)
      .signal(options?.signal).execute();
    return { rows: [...rows] as Row[] };
  };
}

function queryOn3(sql: Pick<Sql, "unsafe">): Queryable["query"] {
  return async <Row>(text: string, params: unknown[] = []) => {
    const values = await sql.unsafe(text, params as string[], { prepare: true, simple: false }).values().execute();
    if (values.length === 0) return { rows: [] };
    const names = namesAsWritten(text, values.columns.map(({ name }) => name));
    return { rows: values.map((row) => Object.fromEntries(names.map((name, index) => [name, row[index]])) as Row) };
  };
}

/** A pool's `postgres.camel` and the like cannot be turned off for one statement, so this finds each name in the text. */
function namesAsWritten(text: string, columns: string[]): string[] {
  const letters = (name: string): string => name.replace(/[-_]/g, "").toLowerCase();
  const written = new Map<string, string>();
  for (const [word, quoted] of text.matchAll(/"(\w+)"|\w+/g)) {
    written.set(letters(quoted ?? word), quoted ?? word.toLowerCase());
  }
  return columns.map((name) => written.get(letters(name)) ?? name);
}
