/** Registering a topic, as a script that a team can review. */
import * as v from "valibot";
import { check, checkName } from "../model/check.ts";
import { type ScriptOptions, scriptOptionSchemas } from "../postgres/install/script.ts";
import { systemNames } from "../postgres/names.ts";
import { literal } from "../postgres/sql.ts";
import { checkSettings, DEFAULT_SETTINGS, type TopicSettings } from "../postgres/topic-settings.ts";
import { VERSION } from "../postgres/version.ts";
import { flag, options } from "../util/checks.ts";
import type { RegisterOptions } from "./register.ts";

/** A script that does what `client.topics.register` does. It needs no database, and is one statement that is safe to repeat. */
export function registerTopicSql(
  name: string,
  settings: TopicSettings = {},
  given: ScriptOptions & RegisterOptions = {},
): string {
  checkName(name, "topic");
  const stated = checkSettings(settings);
  const { reuseName, ...script } = check(
    options({ ...scriptOptionSchemas(), reuseName: v.optional(flag()) }),
    given,
    "script options",
  );
  const { schema } = systemNames(script.schema);
  return `-- pgtopic ${VERSION}. Registers a topic in the schema ${schema}. It can be run again. Durations are in milliseconds.
DO $pgtopic$ BEGIN
  IF to_regproc('${schema}.register_topic') IS NULL THEN
    RAISE 'Schema ${schema} has not been migrated for pgtopic ${VERSION}'
    USING HINT = 'Run the script that "pgtopic migrate --sql" prints first.';
  END IF;
  PERFORM ${schema}.register_topic(
    p_name => ${literal(name)},
    p_settings => '${JSON.stringify(stated)}',
    p_defaults => '${JSON.stringify(DEFAULT_SETTINGS)}',
    p_identity => ${literal(script.identity)},
    p_library => '${VERSION}'${reuseName ? ", p_reuse_name => true" : ""});
END $pgtopic$;
`;
}
