/** What the commands for dead letters and for retries share. */
import type { Command } from "commander";
import type { DeadLetter, DeadLetterFilter, DeadLetterSelection, ErrorCount } from "pgtopic";
import { exactPayload, stringifyExact } from "../util/json-digits.ts";
import { usageError } from "./errors.ts";
import { type Columns, shorten } from "./format.ts";
import { typesText } from "./message-types.ts";
import type { Session } from "./session.ts";
import { note } from "./terminal.ts";
import { numberList, time, TIME_FORMS, wholeNumber } from "./values.ts";

export const DEFAULT_LIMIT = 100;

export const ERROR_COUNT: Columns<ErrorCount> = {
  count: (kind) => kind.count,
  error: (kind) => shorten(kind.error, 120),
};

export function failedColumns<Row extends DeadLetter>(times: Columns<Row>): Columns<Row> {
  return {
    id: (row) => row.id,
    version: (row) => typesText([row]),
    key: (row) => row.key && shorten(row.key, 30),
    attempts: (row) => row.attempt,
    ...times,
    error: (row) => shorten(row.error, 60),
    payload: (row) => shorten(stringifyExact(exactPayload(row)), 60),
  };
}

export async function printPage<Row extends DeadLetter>(
  { json, printTable }: Session,
  list: (filter: DeadLetterFilter) => Promise<Row[]>,
  filter: DeadLetterFilter,
  columns: Columns<Row>,
  whenEmpty: string,
): Promise<void> {
  const rows = await list({ limit: DEFAULT_LIMIT, ...filter });
  await printTable(rows, columns, whenEmpty);
  const after = rows.at(-1)?.id;
  if (json || after === undefined) return;
  if ((await list({ ...filter, after, limit: 1 })).length > 0) note(`There are more: add --after ${after}.`);
}

export function withFilter(command: Command): Command {
  return command
    .option("--ids <ids>", "only these messages, separated by commas", numberList)
    .option("--error <text>", "only those whose error contains this")
    .option("--exact-error <text>", "only those whose error is this and no more")
    .option("--since <time>", `only those that last failed then or later: ${TIME_FORMS}`, time)
    .option("--until <time>", "only those that last failed then or earlier", time)
    .option("--after <id>", "only those with a higher id", wholeNumber(0))
    .option("--limit <count>", "at most this many", wholeNumber(1));
}

export function withSelection(command: Command): Command {
  return withFilter(command).option("--all", "every one of the group").option(
    "--dry-run",
    "change nothing, and say how many",
  );
}

export function checked(selection: DeadLetterSelection, what: string): DeadLetterSelection {
  if (Object.keys(selection).some((name) => name !== "dryRun")) return selection;
  throw usageError(`Say which ${what}`, "Add a filter such as --ids 17,42 or --since 2h, or --all.");
}
