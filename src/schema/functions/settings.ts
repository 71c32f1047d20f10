/**
 * Settings for the length of one call of a topic's function.
 *
 * The small tables swing between empty and large faster than statistics follow, so their statements keep one plan,
 * which uses indexes. Statements that read the log are run with EXECUTE and planned each time instead: a kept plan
 * would lock every partition, where a fresh one touches only those it needs.
 */
export const FUNCTION_SETTINGS = `
  SET search_path = pg_catalog, pg_temp
  SET plan_cache_mode = force_generic_plan
  SET enable_seqscan = off
  SET enable_bitmapscan = off
  SET jit = off`;
