/** Moves values to and from SQL in a form that every driver leaves alone: text. */
import type { TransactionLike } from "../model/database.ts";
import { isDate } from "../util/kinds.ts";

export type Param = string | number | boolean | Date | null | undefined | readonly (string | number | null)[];

function encode(param: Param): string | null {
  if (param === null || param === undefined) return null;
  if (isDate(param)) return param.toISOString();
  if (typeof param !== "object") return String(param);
  const items = param.map((item) => typeof item === "string" ? `"${item.replace(/["\\]/g, "\\$&")}"` : item ?? "NULL");
  return `{${items.join(",")}}`;
}

/**
 * Runs a statement whose columns, if any, are all text. `$1::bigint` is sent as `$1::text::bigint`: a driver that sees
 * any type but text encodes the value its own way, and some encode JSON twice.
 */
export async function execute<Row = never>(db: TransactionLike, sql: string, params: Param[] = []): Promise<Row[]> {
  const text = params.length === 0 ? sql : sql.replace(/(\$\d+)(?:::text\b(?!\[))?(?!\d)/g, "$1::text");
  return (await db.query(text, params.map(encode))).rows as Row[];
}

/**
 * Runs a query, or a change with `RETURNING`, and gives its rows as Postgres writes them in JSON: numbers for ids,
 * ISO text for times, and column names exactly as given.
 */
export async function select<Row>(db: TransactionLike, sql: string, params: Param[] = []): Promise<Row[]> {
  return (await execute<{ json: string }>(db, rowsAsJson(sql), params)).map((row) => JSON.parse(row.json));
}

/** SQL for the query's rows in the one column `json`. */
export function rowsAsJson(sql: string): string {
  return `WITH result AS (${sql}) SELECT pg_catalog.to_json(result)::text AS json FROM result`;
}

/**
 * A user's text as a string constant, for a script, which has no parameters. All but the plainest characters are
 * escaped, so that it cannot end a dollar quote, look like a tool's placeholder, or depend on the file's encoding.
 */
export function literal(text: string): string {
  const escaped = text.replace(
    /[^\w ./-]|(?<=-)-/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  return escaped === text ? `'${text}'` : `E'${escaped}'`;
}

/** SQL for an interval of that many milliseconds. */
export function millis(expression: string): string {
  return `((${expression}) * interval '1 millisecond')`;
}

/** Ids as `int8multirange` text. A run of consecutive ids takes one range. */
export function idRanges(ids: readonly number[]): string {
  const ranges: string[] = [];
  for (let i = 0; i < ids.length; i++) {
    const first = ids[i]!;
    while (ids[i + 1] === ids[i]! + 1) i++;
    ranges.push(`[${first},${ids[i]}]`);
  }
  return `{${ranges.join(",")}}`;
}
