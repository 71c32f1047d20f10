/** The migration as a script that a team can review, and run with its own tools. */
import * as v from "valibot";
import { check, nameText, schemaName } from "../../model/check.ts";
import { options } from "../../util/checks.ts";
import { advisoryLockSql } from "../advisory-lock.ts";
import { type SystemNames, systemNames } from "../names.ts";
import { CONTENTION_MS, DDL_LOCK_TIMEOUT_MS } from "../retry.ts";
import { literal } from "../sql.ts";
import type { TopicPlaceholders } from "../topic-shape.ts";
import { recordSql, stepStatement } from "./apply.ts";
import { EXPOSED, EXPOSED_HINT, exposedRolesSql } from "./exposure.ts";
import { appliedSql, ownsLogSql, UNUSABLE } from "./gate.ts";
import { RELEASE } from "./release.ts";

export interface ScriptOptions {
  /** As a client's option. Default `"pgtopic"`. */
  schema?: string;
  /** Who the migration log and the topic's history name as the author. Default `"script"`. */
  identity?: string;
}

export interface Script {
  readonly schema: string;
  readonly names: SystemNames;
  /** An SQL literal. */
  readonly identity: string;
}

const SCRIPT_QUOTE = "$pgtopic$";

export function checkScriptOptions(given: ScriptOptions): Script {
  const { schema, identity } = check(
    options({ schema: v.optional(schemaName(), "pgtopic"), identity: v.optional(nameText(), "script") }),
    given,
    "script options",
  );
  return { schema, names: systemNames(schema), identity: literal(identity) };
}

/** A script that does what `client.migrate()` does. It needs no database, and is one statement that is safe to repeat. */
export function migrateSql(options: ScriptOptions = {}): string {
  const script = checkScriptOptions(options);
  const { schema, names: n, identity } = script;
  const systemSteps = RELEASE.systemSteps.map((step, index) => stepSql(index, step.name, step.sql(n)));
  return scriptOf(
    `Creates or upgrades the schema ${n.schema}, with all its topics.`,
    `
    IF current_setting('server_encoding') <> 'UTF8' THEN
      RAISE EXCEPTION 'pgtopic needs a database whose encoding is UTF8';
    END IF;
    PERFORM ${advisoryLockSql(schema, "migrate")};
    SET LOCAL lock_timeout = ${DDL_LOCK_TIMEOUT_MS};
    IF NOT EXISTS (SELECT FROM pg_catalog.pg_namespace WHERE nspname = '${schema}') THEN
      CREATE SCHEMA ${n.schema};
    END IF;
${countAppliedSql(script)}
${systemSteps.join("")}
    ${recordSql(n, RELEASE.systemSteps, { topicId: "NULL", after: "v_applied", identity })};
    v_roles := ${exposedRolesSql(n, `v_applied < ${RELEASE.systemSteps.length}`)};
    IF v_roles <> '{}' THEN
      RAISE WARNING ${text(`${EXPOSED}: %`)}, array_to_string(v_roles, ', ') USING HINT = ${text(EXPOSED_HINT)};
    END IF;

    v_failures := NULL;
    FOR v_topic IN
      SELECT * FROM ${n.topic} t
      WHERE NOT destroying AND cardinality(${appliedSql(n, "t.id")}) < ${RELEASE.topicSteps.length}
      ORDER BY id FOR NO KEY UPDATE
    LOOP
      BEGIN
${topicStepsSql(script)}
      EXCEPTION
        -- These are not the topic's fault. A full lock table is reported as out_of_memory.
        WHEN lock_not_available OR deadlock_detected OR out_of_memory THEN RAISE;
        WHEN OTHERS THEN v_failures := concat_ws('; ', v_failures, format('topic %s: %s', to_json(v_topic.name), SQLERRM));
      END;
    END LOOP;
    IF v_failures IS NOT NULL THEN
      RAISE EXCEPTION 'The migration failed for %', v_failures USING HINT =
        'Nothing was changed. Remove the cause and run this again, or run "pgtopic migrate" to upgrade the other topics.';
    END IF;`,
  );
}

/** Sets `v_applied` to the number of the system's applied steps. */
export function countAppliedSql({ schema, names: n }: Script): string {
  const raise = ({ message, hint }: { message: string; hint: string }): string =>
    `RAISE EXCEPTION ${text(message)}, '${n.schema}' USING HINT = ${text(hint)};`;
  return `    CASE ${ownsLogSql(schema)}
      WHEN false THEN ${raise(UNUSABLE.foreign)}
      WHEN true THEN
        v_applied := cardinality(${appliedSql(n)});
        IF v_applied = 0 THEN ${raise(UNUSABLE.emptied)} END IF;
      ELSE v_applied := 0;
    END CASE;`;
}

/** One of the library's own sentences, as a constant that stays readable. */
function text(sentence: string): string {
  return `'${sentence.replaceAll("'", "''")}'`;
}

/**
 * Applies the steps that the row `v_topic` lacks. The server fills in the marks between at signs. Only a new topic lacks
 * the baseline, which has to be rendered for its `fixed` settings.
 */
export function topicStepsSql(
  { names: n, identity }: Script,
  fixed?: Pick<TopicPlaceholders, "partitionSize" | "compacted">,
): string {
  const marks = { ...n, topic: "@topic@", partitionSize: "@partition_size@", compacted: "@compacted@" };
  const fill = (sql: string): string =>
    `replace(replace(replace(${sql},
      '@topic@', v_topic.id::text), '@partition_size@', v_topic.partition_size::text),
      '@compacted@', v_topic.compacted::text)`;
  const steps = RELEASE.topicSteps.map(({ name, sql }, index) =>
    index > 0 || fixed ? stepSql(index, name, sql(index > 0 ? marks : { ...marks, ...fixed }), fill) : ""
  );
  return `    v_applied := cardinality(${appliedSql(n, "v_topic.id")});
${steps.join("")}
    ${recordSql(n, RELEASE.topicSteps, { topicId: "v_topic.id", after: "v_applied", identity })};`;
}

function stepSql(index: number, name: string, sql: string, fill = (text: string): string => text): string {
  return `
    -- Step ${index + 1}: ${name}
    IF v_applied < ${index + 1} THEN EXECUTE ${fill(`$sql$ ${stepStatement(`${sql}\n   `)} $sql$`)};
    END IF;
`;
}

/**
 * One statement with no transaction control, so that it runs alone, in a migration tool's transaction, and through a
 * driver that prepares every statement. Waiting for a lock would make traffic queue behind it, so it starts over instead.
 */
export function scriptOf(purpose: string, body: string): string {
  return `-- pgtopic ${RELEASE.version}. ${purpose}
-- It does all or nothing, and can be run again. When it meets a lock it starts over, for ${
    CONTENTION_MS / 1000
  } seconds.
DO ${SCRIPT_QUOTE}
DECLARE
  v_lock_timeout CONSTANT text := current_setting('lock_timeout');
  v_deadline CONSTANT timestamptz := clock_timestamp() + interval '${CONTENTION_MS} ms';
  v_applied integer;
  v_topic record;
  v_failures text;
  v_roles text[];
BEGIN
  LOOP BEGIN${body}
    EXIT;
  EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
    IF clock_timestamp() > v_deadline THEN RAISE; END IF;
    PERFORM pg_sleep(1);
  END; END LOOP;
  PERFORM set_config('lock_timeout', v_lock_timeout, true);
END ${SCRIPT_QUOTE};
`;
}
