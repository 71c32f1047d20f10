/** Reuses an earlier test's emptied tables and functions for a new topic that needs the very same ones. */
import { stepStatement } from "../../postgres/install/apply.ts";
import { RELEASE } from "../../postgres/install/release.ts";
import { systemNames, topicNames } from "../../postgres/names.ts";
import { placeholdersOf, type TopicPlaceholders } from "../../postgres/topic-shape.ts";
import { type KeptTopic, SCHEMA, STEP_PREFIX } from "./slots.ts";

const LOG_OF_TOPIC = new RegExp(`"${SCHEMA}"\\.message_log_(\\d+)`);

export function harnessPlaceholders(topic: KeptTopic): TopicPlaceholders {
  return placeholdersOf({ ...topic, names: topicNames(systemNames(SCHEMA), topic.id) });
}

/**
 * Tells whether a statement is a migration step whose tables are there already. It goes by the statement's text, and
 * so serves every client on the harness's database. When a step does run, an event trigger drops the kept tables first.
 */
export function keptStepTest(topics: readonly KeptTopic[]): (sql: string) => boolean {
  const kept = new Map(topics.map((topic) => [topic.id, topic]));

  return (sql) => {
    const topic = kept.size > 0 && sql.startsWith(STEP_PREFIX) && kept.get(Number(LOG_OF_TOPIC.exec(sql)?.[1]));
    if (!topic) return false;
    const placeholders = harnessPlaceholders(topic);
    if (RELEASE.topicSteps.some((step) => sql === stepStatement(step.sql(placeholders)))) return true;
    kept.delete(topic.id);
    return false;
  };
}
