/** A group's failures by kind of error, as functions/shared/error-kinds.sql defines those. */
import { LIMITS } from "../model/limits.ts";
import type { Context } from "../postgres/context.ts";
import { aggregate, checkFilter, type DeadLetterFilter, type FailedSet } from "./failed-messages.ts";

export interface ErrorKind {
  /** The filter `errorKind` takes it. */
  kind: string;
  count: number;
  example: string;
}

/**
 * More kinds than this that differ only in a name are one kind, unless the name is all that they say. Fewer may be
 * different faults, such as two constraints.
 */
const MAX_NAMES = 5;

/** Commonest first. Each failure is in exactly one. The filter's `limit` is of kinds. */
export async function countByKind(context: Context, set: FailedSet, given: DeadLetterFilter): Promise<ErrorKind[]> {
  const { schema } = context.names;
  const { limit = LIMITS.batchMessages, ...filter } = checkFilter(set, given, LIMITS.batchMessages);
  const { rows } = await aggregate<ErrorKind>(
    context,
    set,
    { ...filter, limit },
    (rows) =>
      `WITH errors AS (SELECT d.error COLLATE "C", count(*) FROM ${rows} GROUP BY 1),
     narrow AS MATERIALIZED (
       SELECT ${schema}.without_values(error) AS kind, sum(count) AS count, min(error) AS example FROM errors GROUP BY 1),
     wide AS MATERIALIZED (SELECT *, ${schema}.without_names(kind) AS wider FROM narrow)
     SELECT ${schema}.kind_label(CASE WHEN names > ${MAX_NAMES} AND length(wider) > 1 THEN wider ELSE kind END) AS kind, sum(count) AS count,
       min(example) AS example
     FROM (SELECT *, count(*) OVER (PARTITION BY wider) AS names FROM wide) counted
     GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT $8::integer`,
  );
  return rows;
}
