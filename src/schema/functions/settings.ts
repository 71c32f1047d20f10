/** How the statements in a topic's functions are planned. */
import type { TopicNames } from "../../base/names.ts";

/**
 * Settings for the length of one call. The small tables swing between empty and large faster than statistics follow,
 * so each statement keeps one plan, which uses indexes.
 */
export const FUNCTION_SETTINGS = `
  SET search_path = pg_catalog, pg_temp
  SET plan_cache_mode = force_generic_plan
  SET enable_seqscan = off
  SET enable_bitmapscan = off
  SET jit = off`;

const MAX_PARTITIONS_IN_A_KEPT_PLAN = 16;

/** The value of `v_many_partitions`, which a function that uses `onLog` declares. */
export function hasManyPartitions(n: TopicNames): string {
  return `EXISTS (SELECT FROM pg_inherits WHERE inhparent = '${n.messageLog}'::regclass
    OFFSET ${MAX_PARTITIONS_IN_A_KEPT_PLAN})`;
}

/**
 * A statement that reads the log. A kept plan locks every partition, so where there are many, the statement is
 * planned each time instead, for just those that it needs.
 */
export function onLog(statement: string): string {
  const plan = (mode: string): string =>
    `IF v_many_partitions THEN PERFORM set_config('plan_cache_mode', '${mode}', true); END IF;`;
  return `${plan("force_custom_plan")} ${statement}; ${plan("force_generic_plan")}`;
}
