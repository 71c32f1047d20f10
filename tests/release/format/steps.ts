import { createHash } from "node:crypto";
import type { Database } from "pgtopic";
import type { MigrationStep, Release } from "../../../src/postgres/install/release.ts";
import type { Topic } from "../../../src/postgres/topic-settings.ts";

/** A line for each migration step, with a digest of its SQL. Indentation and lines of comment do not count. */
export function describeSteps({ systemSteps, topicSteps, files }: Release): string[] {
  const describe = (scope: string) => ({ name, minLibrary, file }: MigrationStep, index: number) => {
    const sql = files[file]!.replace(/^\s*--.*$/gm, "").replace(/\s+/g, " ");
    const digest = createHash("sha256").update(sql).digest("hex");
    return `${scope} step ${index + 1} (${name}), for ${minLibrary} or later: ${digest}`;
  };
  return [...systemSteps.map(describe("system")), ...topicSteps.map(describe("topic"))];
}

/** Creates a schema with the tables that a release's steps make for these topics. It gets no function but the clock. */
export async function applySteps(
  database: Database,
  schema: string,
  { systemSteps, topicSteps, files }: Release,
  topics: Pick<Topic, "id" | "partitionSize" | "compacted">[],
): Promise<void> {
  const apply = (sql: string) =>
    database.query(
      `DO $step$ BEGIN ${sql.replaceAll("pgtopic.", `${schema}.`).replaceAll("$schema", schema)} END $step$`,
    );
  await apply("CREATE SCHEMA $schema; CREATE FUNCTION pgtopic.now() RETURNS timestamptz RETURN clock_timestamp();");
  for (const { file } of systemSteps) await apply(files[file]!);
  for (const { id, partitionSize, compacted } of topics) {
    const sql = topicSteps.map(({ file }) => files[file]).join("\n");
    await apply(
      sql.replaceAll("$topic", `${id}`).replaceAll("$partition_size", `${partitionSize}`)
        .replaceAll("$compacted", `${compacted}`),
    );
  }
}
