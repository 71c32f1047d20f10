/** Registering a topic, as a script that a team can review. */
import { checkName } from "../model/check.ts";
import { advisoryLockSql } from "../postgres/advisory-lock.ts";
import { appliedSql } from "../postgres/install/gate.ts";
import { RELEASE } from "../postgres/install/release.ts";
import {
  checkScriptOptions,
  countAppliedSql,
  type Script,
  scriptOf,
  type ScriptOptions,
  topicStepsSql,
} from "../postgres/install/script.ts";
import { DDL_LOCK_TIMEOUT_MS } from "../postgres/retry.ts";
import { literal } from "../postgres/sql.ts";
import { checkSettings, DEFAULT_SETTINGS, SNAPSHOT_COLUMNS, type TopicSettings } from "../postgres/topic-settings.ts";
import { logSnapshotSql } from "./history.ts";
import { nameLockLabel } from "./name-lock.ts";

/** A script that does what `client.topics.register` does. It needs no database, and is one statement that is safe to repeat. */
export function registerTopicSql(name: string, settings: TopicSettings = {}, options: ScriptOptions = {}): string {
  const topic = literal(checkName(name, "topic"));
  const stated = checkSettings(settings);
  const script = checkScriptOptions(options);
  const { schema, names: n, identity } = script;
  const all = { ...DEFAULT_SETTINGS, ...stated };
  const mutable = `${all.retention}::bigint, ${all.dropUnsettled}, ${all.idempotencyKeyTtl}, '${all.deliveryLog}'`;
  const declared = `name, ${stated.partitionSize ?? "partition_size"}, ${stated.compacted ?? "compacted"}, ${mutable}`;

  return scriptOf(
    `Registers a topic in the schema ${n.schema}.`,
    `${assertCompatibleSql(script)}
    PERFORM ${advisoryLockSql(schema, nameLockLabel(name))};
    SET LOCAL lock_timeout = ${DDL_LOCK_TIMEOUT_MS};
    SELECT * INTO v_topic FROM ${n.topic} WHERE name = ${topic} FOR NO KEY UPDATE;
    IF NOT FOUND THEN
      INSERT INTO ${n.topic} (${SNAPSHOT_COLUMNS}, created_at)
      VALUES (${topic}, ${all.partitionSize}, ${all.compacted}, ${mutable}, ${n.now}) RETURNING * INTO v_topic;
      ${logSnapshotSql(n, "v_topic.id", "'create'", identity)};
    ELSIF v_topic.destroying THEN
      RAISE EXCEPTION 'Topic % is being destroyed', to_json(v_topic.name)
        USING HINT = 'Destroy it again to finish that, and then run this again.';
    ELSIF v_topic.partition_size <> ${stated.partitionSize ?? "v_topic.partition_size"}
      OR v_topic.compacted <> ${stated.compacted ?? "v_topic.compacted"}
    THEN
      RAISE EXCEPTION 'Topic % was created with partitionSize: % and compacted: %, which cannot change',
        to_json(v_topic.name), v_topic.partition_size, v_topic.compacted::text
        USING HINT = 'Leave them out, or register a topic with another name and move the messages to it.';
    ELSE
      UPDATE ${n.topic} SET (${SNAPSHOT_COLUMNS}) = (${declared})
      WHERE id = v_topic.id AND (${SNAPSHOT_COLUMNS}) IS DISTINCT FROM (${declared});
      IF FOUND THEN ${logSnapshotSql(n, "v_topic.id", "'register'", identity)}; END IF;
    END IF;

${topicStepsSql(script, { partitionSize: `${all.partitionSize}`, compacted: `${all.compacted}` })}`,
  );
}

/** The checks that a client makes on the system's steps. */
function assertCompatibleSql(script: Script): string {
  const { names: n } = script;
  const { version, systemSteps } = RELEASE;
  const numbers = (text: string): string => `string_to_array(split_part(${text}, '-', 1), '.')::integer[]`;
  return `
${countAppliedSql(script)}
    IF v_applied < ${systemSteps.length} THEN
      RAISE EXCEPTION 'Schema ${n.schema} has not been migrated for pgtopic ${version}'
        USING HINT = 'Run the script that "pgtopic migrate --sql" prints first.';
    ELSIF EXISTS (
      SELECT FROM unnest(${appliedSql(n)}) needed
      WHERE ${numbers("needed")} > ${numbers(`'${version}'`)}
    ) THEN
      RAISE EXCEPTION 'Schema ${n.schema} needs a later pgtopic than ${version}'
        USING HINT = 'Print this script again with that release.';
    END IF;`;
}
