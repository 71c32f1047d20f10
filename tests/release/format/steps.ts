import { createHash } from "node:crypto";
import { type MigrationStep, placeholdersOf, type Release } from "../../../src/postgres/topic-shape.ts";
import { systemNames, topicNames } from "../../../src/postgres/names.ts";

/** A line for each migration step, with a digest of its SQL. Indentation and lines of comment do not count. */
export function describeSteps({ systemSteps, topicSteps }: Release): string[] {
  const system = systemNames("pgtopic");
  const topics = [
    { id: 7, partitionSize: 1_000_000, compacted: false, names: topicNames(system, 7) },
    { id: 8, partitionSize: 5, compacted: true, names: topicNames(system, 8) },
  ].map(placeholdersOf);
  return [...describeScope("system", systemSteps, [system]), ...describeScope("topic", topicSteps, topics)];
}

function describeScope<Target>(scope: string, steps: readonly MigrationStep<Target>[], targets: Target[]): string[] {
  return steps.map((step, index) => {
    const sql = targets.map((target) => step.sql(target)).join("\n").replace(/^\s*--.*$/gm, "").replace(/\s+/g, " ");
    const digest = createHash("sha256").update(sql).digest("hex");
    return `${scope} step ${index + 1} (${step.name}), for ${step.minLibrary} or later: ${digest}`;
  });
}
