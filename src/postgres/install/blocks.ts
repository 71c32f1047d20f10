/**
 * The PL/pgSQL that migrates a schema, put together from the .sql files. `migrate()` and the script both run it.
 *
 * The files call the schema `pgtopic`, or `$schema` where its bare name is needed, and the NOTIFY channel `$channel`.
 * Those are filled in here. The server fills in `$topic`, `$partition_size`, `$compacted` and `$index_keys`.
 */
import { advisoryLockSql } from "../advisory-lock.ts";
import { systemNames } from "../names.ts";
import { DDL_LOCK_TIMEOUT_MS } from "../retry.ts";
import { literal } from "../sql.ts";
import { appliedSql, ownsLogSql, UNUSABLE } from "./gate.ts";
import type { MigrationStep, Release } from "./release.ts";

export interface Target {
  readonly release: Release;
  readonly schema: string;
  readonly identity: string;
}

function forSchema(schema: string, sql: string): string {
  const n = systemNames(schema);
  const values: Record<string, string> = { "pgtopic.": `${n.schema}.`, $schema: schema, $channel: n.channel };
  return sql.replace(/\bpgtopic\.|\$schema|\$channel/g, (mark) => values[mark]!);
}

/** One of the library's own sentences, as a constant that stays readable. */
export function sentence(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

function arraySql(tag: string, texts: string[]): string {
  return `ARRAY[\n${texts.map((text) => `$${tag}$${text}$${tag}$`).join(",\n\n")}]`;
}

/** The `CREATE FUNCTION` statements of the files whose paths start so. */
function definitionsIn({ files }: Release, prefix: string): string[] {
  return Object.entries(files).filter(([path]) => path.startsWith(prefix))
    .flatMap(([, sql]) => sql.split(/^(?=CREATE FUNCTION )/m)).map((definition) => definition.trim());
}

function stepRows(steps: readonly MigrationStep[], more = (_step: MigrationStep): string => ""): string {
  return steps.map((step, index) => `(${index + 1}, '${step.name}', '${step.minLibrary}'${more(step)})`).join(",\n");
}

/** Three of the shared functions return the SQL of a topic, so that the server can create and migrate one by itself. */
function installSql(release: Release): string {
  const { files } = release;
  const ofTopic = definitionsIn(release, "functions/topic/");
  const constant = (name: string, type: string, query: string): string =>
    `CREATE FUNCTION pgtopic.${name}() RETURNS ${type} LANGUAGE sql STABLE AS $text$\n${query}\n$text$;`;
  const shared = [
    ...definitionsIn(release, "functions/replace-functions.sql"),
    ...definitionsIn(release, "functions/shared/"),
    constant("topic_tables", "text", `SELECT $part$${files["topic-tables.sql"]}$part$`),
    constant("topic_functions", "text[]", `SELECT ${arraySql("part", ofTopic)}`),
    constant(
      "topic_steps",
      "TABLE (step integer, name text, min_library text, sql text)",
      `VALUES ${stepRows(release.topicSteps, ({ file }) => `, $part$${files[file]}$part$`)}`,
    ),
  ];
  return `DECLARE
  p_version CONSTANT text := '${release.version}';
  p_digest CONSTANT text := '${release.digest}';
  p_topic_names CONSTANT text[] := '{${ofTopic.map((definition) => /\.(\w+)_\$topic/.exec(definition)![1])}}';
  p_types CONSTANT text := $types$${files["functions/types.sql"]}$types$;
  p_shared CONSTANT text[] := ${arraySql("definition", shared)};
BEGIN
${files["install/functions.sql"]}
END;`;
}

/** A condition for whether to install this release's functions. Those of a later one stay. */
export function lacksFunctionsSql({ release, schema }: Target): string {
  const numbers = (version: string): string => `string_to_array(split_part(${version}, '-', 1), '.')::integer[]`;
  const [theirs, ours] = [numbers("functions_version"), numbers(`'${release.version}'`)];
  return `(SELECT (${theirs} > ${ours} OR (${theirs} = ${ours} AND functions_digest = '${release.digest}')) IS NOT TRUE
    FROM ${systemNames(schema).system})`;
}

/** Applies the system's missing steps and installs the functions. It leaves in `v_applied` how many steps it found. */
export function systemBlock(target: Target): string {
  const { release, schema, identity } = target;
  const { files, systemSteps } = release;
  const n = systemNames(schema);
  const own = (sql: string): string => forSchema(schema, sql);
  const raise = ({ message, hint }: { message: string; hint: string }): string =>
    `RAISE EXCEPTION ${sentence(message)}, '${n.schema}' USING HINT = ${sentence(hint)};`;
  const steps = systemSteps.map(({ name, file }, index) => {
    const tables = [...files[file]!.matchAll(/^CREATE TABLE (\S+)/gm)].map(([, table]) => `'${table}'`);
    return `
-- Step ${index + 1}: ${name}
IF v_applied < ${index + 1} THEN
${files[file]}
v_new_tables := v_new_tables || ARRAY[${tables}]::regclass[];
END IF;
`;
  });
  return `
DECLARE
  v_lock_timeout CONSTANT text := current_setting('lock_timeout');
  v_messages CONSTANT text := current_setting('client_min_messages');
  v_new_tables regclass[];
BEGIN
PERFORM ${advisoryLockSql(schema, "migrate")};
SET LOCAL lock_timeout = ${DDL_LOCK_TIMEOUT_MS};
SET LOCAL client_min_messages = warning;
-- IF NOT EXISTS would ask for the right to create schemas even of a role that was given this one.
IF NOT EXISTS (SELECT FROM pg_catalog.pg_namespace WHERE nspname = '${schema}') THEN CREATE SCHEMA ${n.schema}; END IF;
CASE ${ownsLogSql(schema)}
  WHEN false THEN ${raise(UNUSABLE.foreign)}
  WHEN true THEN
    v_applied := cardinality(${appliedSql(n)});
    IF v_applied = 0 THEN ${raise(UNUSABLE.emptied)} END IF;
  ELSE v_applied := 0;
END CASE;
${own(steps.join(""))}
IF ${lacksFunctionsSql(target)} THEN
${own(installSql(release))}
END IF;

IF v_applied < ${systemSteps.length} THEN
  IF v_applied > 0 THEN PERFORM ${n.schema}.set_access_like(v_new_tables, '${n.topic}'); END IF;
  -- Last, because in a published database the log refuses an upsert until step 2 gives it a replica identity.
  ${recordSql(schema, systemSteps, { topicId: "NULL", steps: "step > v_applied", identity: literal(identity) })};
END IF;
PERFORM set_config('lock_timeout', v_lock_timeout, true), set_config('client_min_messages', v_messages, true);
END;`;
}

/** A statement that writes the `steps` among `known` to the migration log. The values are SQL expressions. */
export function recordSql(
  schema: string,
  known: readonly MigrationStep[],
  { topicId, steps, identity, error = "NULL" }: { topicId: string; steps: string; identity: string; error?: string },
): string {
  const n = systemNames(schema);
  return `INSERT INTO ${n.migrationLog} (topic_id, step, name, min_library, error, run_by, run_at)
  SELECT ${topicId}, step, name, min_library, ${error}, ${identity}, ${n.now}
  FROM (VALUES ${stepRows(known)}) known (step, name, min_library) WHERE ${steps}
  ON CONFLICT (topic_id, step) DO UPDATE SET name = excluded.name, min_library = excluded.min_library,
    error = excluded.error, run_by = excluded.run_by, run_at = excluded.run_at`;
}

/**
 * For when every topic is migrated: drops what they still needed of 0.2.0, if this role may. `callsWait` is an SQL
 * condition for whether the same transaction has replaced that release's functions.
 */
export function cleanupBlock({ release, schema }: Target, callsWait: string): string {
  return forSchema(
    schema,
    `
IF (SELECT pg_has_role(proowner, 'USAGE') FROM pg_catalog.pg_proc WHERE oid = to_regproc('pgtopic.refuseTopic_r2')) THEN
DECLARE
  p_calls_wait CONSTANT boolean := ${callsWait};
BEGIN
PERFORM FROM pgtopic.system FOR UPDATE;
${release.files["migrations/0003-cleanup.sql"]}
END;
END IF;`,
  );
}
