/** The migration as a script that a team can review, and run with its own tools. */
import * as v from "valibot";
import { check, nameText, schemaName } from "../../model/check.ts";
import { options, type Schema } from "../../util/checks.ts";
import { advisoryLockSql } from "../advisory-lock.ts";
import { systemNames } from "../names.ts";
import { CONTENTION_MS, DDL_LOCK_TIMEOUT_MS } from "../retry.ts";
import { literal } from "../sql.ts";
import { cleanupBlock, sentence, systemBlock } from "./blocks.ts";
import { EXPOSED, EXPOSED_HINT, exposedRolesSql } from "./exposure.ts";
import { RELEASE } from "./release.ts";

export interface ScriptOptions {
  /** As a client's option. Default `"pgtopic"`. */
  schema?: string;
  /** Who the migration log and the topic's history name as the author. Default `"script"`. */
  identity?: string;
}

export function scriptOptionSchemas(): Record<keyof ScriptOptions, Schema<string | undefined, string>> {
  return { schema: v.optional(schemaName(), "pgtopic"), identity: v.optional(nameText(), "script") };
}

/** A script that does what `client.migrate()` does. It needs no database, and is one statement that is safe to repeat. */
export function migrateSql(given: ScriptOptions = {}): string {
  const target = { ...check(options(scriptOptionSchemas()), given, "script options"), release: RELEASE };
  const n = systemNames(target.schema);
  // It has no transaction control, so that it runs alone, in a migration tool's transaction, and through a driver that
  // prepares every statement. Waiting for a lock would make traffic queue behind it, so it starts over instead.
  return `-- pgtopic ${RELEASE.version}. Creates or upgrades the schema ${n.schema}, with all its topics.
-- It does all or nothing, and can be run again. When it meets a lock it starts over, for ${
    CONTENTION_MS / 1000
  } seconds.
DO $pgtopic$
DECLARE
  v_lock_timeout CONSTANT text := current_setting('lock_timeout');
  v_deadline CONSTANT timestamptz := clock_timestamp() + interval '${CONTENTION_MS} ms';
  v_applied integer;
  v_topic record;
  v_table regclass;
  v_failures text;
  v_roles text[];
BEGIN LOOP BEGIN
IF current_setting('server_encoding') <> 'UTF8' THEN RAISE 'pgtopic needs a database whose encoding is UTF8'; END IF;

-- Step 3 locks the topic table, which a settle reads while it has its cursor. Under traffic, no cursor would then ever
-- be free. So the locks are taken together, in the order in which calls take them.
PERFORM ${advisoryLockSql(target.schema, "migrate")};
IF to_regproc('${n.schema}.probe_r1') IS NOT NULL THEN
  SET LOCAL lock_timeout = ${DDL_LOCK_TIMEOUT_MS};
  FOR v_table IN
    SELECT relation FROM ${n.topic}, unnest('{cursor_%s,lease_%s,topic,message_log_%s}'::text[]) WITH ORDINALITY t (pattern, place),
      to_regclass(format('${n.schema}.' || pattern, id)) relation
    WHERE relation IS NOT NULL ORDER BY place, id
  LOOP
    EXECUTE format('LOCK TABLE ONLY %s', v_table);
  END LOOP;
END IF;
${systemBlock(target)}

v_roles := ${exposedRolesSql(n, `v_applied < ${RELEASE.systemSteps.length}`)};
IF v_roles <> '{}' THEN
  RAISE WARNING ${sentence(`${EXPOSED}: %`)}, array_to_string(v_roles, ', ') USING HINT = ${sentence(EXPOSED_HINT)};
END IF;

SET LOCAL lock_timeout = ${DDL_LOCK_TIMEOUT_MS};
v_failures := NULL;
FOR v_topic IN SELECT id, name FROM ${n.topic} WHERE NOT destroying AND ${n.schema}.is_behind(id) ORDER BY id LOOP
  BEGIN
    PERFORM ${n.schema}.migrate_topic(v_topic.id, ${literal(target.identity)});
  EXCEPTION
    -- These are not the topic's fault. A full lock table is reported as out_of_memory.
    WHEN lock_not_available OR deadlock_detected OR out_of_memory THEN RAISE;
    WHEN OTHERS THEN v_failures := concat_ws('; ', v_failures, format('topic %s: %s', to_json(v_topic.name), SQLERRM));
  END;
END LOOP;
IF v_failures IS NOT NULL THEN
  RAISE 'The migration failed for %', v_failures USING HINT =
    'Nothing was changed. Remove the cause and run this again, or run "pgtopic migrate" to upgrade the other topics.';
END IF;
${cleanupBlock(target, "v_applied = 2")}

PERFORM set_config('lock_timeout', v_lock_timeout, true);
EXIT;
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
  IF clock_timestamp() > v_deadline THEN RAISE; END IF;
  PERFORM pg_sleep(1);
END; END LOOP; END $pgtopic$;
`;
}
