/** Checks for states of the database in which messages would be lost with nothing said. */
export function checks({ schema, topic }: Record<"schema" | "topic", string>): string {
  return `
    -- Row-level security may apply to the caller only through a policy that shows every row.
    CREATE FUNCTION ${schema}.assertVisible_r2_${topic}() RETURNS void LANGUAGE plpgsql AS $function$
    DECLARE
      v_table regclass;
    BEGIN
      SELECT oid INTO v_table FROM pg_catalog.pg_class c
      WHERE oid = ANY (ARRAY(
          SELECT ('${schema}.' || name || '_${topic}')::regclass
          FROM unnest('{message_log,delivery,compaction_head,binding,cursor,lease,key_lease,skipped,tenant}'::text[]) name))
        AND row_security_active(oid) AND (
          SELECT bool_and(polpermissive) AND bool_or(pg_get_expr(polqual, polrelid) = 'true') FROM pg_catalog.pg_policy
          WHERE polrelid = c.oid AND polcmd IN ('*', 'r')
            AND EXISTS (SELECT FROM unnest(polroles) role WHERE role = 0 OR pg_has_role(role, 'USAGE'))) IS NOT TRUE;
      IF FOUND THEN
        RAISE 'Row-level security on % hides rows from role %', v_table, current_user USING ERRCODE = 'TQ001';
      END IF;
    END $function$;

    -- The last id that was drawn, and the highest that the log or a group has seen. The sequence is read last and
    -- outside the snapshot, so it is lower only if it was set back, or left behind by a copy of the database.
    CREATE FUNCTION ${schema}.idState_r2_${topic}(OUT drawn bigint, OUT seen bigint)
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $function$
    BEGIN
      seen := greatest(0, (SELECT max(id) FROM ${schema}.message_log_${topic}),
        (SELECT max(greatest(claimed, final_id, gap_id)) FROM ${schema}.cursor_${topic}));
      SELECT last_value - (NOT is_called)::integer INTO drawn FROM ${schema}.message_id_${topic};
    END $function$;

    -- A new id that a group has already passed would never be delivered to it.
    CREATE FUNCTION ${schema}.assertSequence_r2_${topic}() RETURNS void LANGUAGE plpgsql AS $function$
    DECLARE
      v_ids record := ${schema}.idState_r2_${topic}();
    BEGIN
      IF v_ids.drawn < v_ids.seen THEN
        RAISE USING ERRCODE = 'TQ002', MESSAGE = format(
          'The sequence %1$s is at %2$s, behind id %3$s that is already in use. '
          'To repair it, run: SELECT setval(%1$L, greatest(%3$s, nextval(%1$L)));',
          '${schema}.message_id_${topic}', v_ids.drawn, v_ids.seen);
      END IF;
    END $function$;`;
}
