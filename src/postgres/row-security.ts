/** Rows that a policy hides would look like an empty log, so whatever reads a topic's tables checks for that first. */
import type { TransactionLike } from "../model/database.ts";
import type { SystemNames } from "./names.ts";
import { execute } from "./sql.ts";
import type { TopicShape } from "./topic-shape.ts";

/** SQL for whether row-level security applies to this role on a table of the topic. It takes no lock. */
export function rowSecuritySql(n: SystemNames, topicId: string): string {
  const tests = ["message_log", "delivery", "compaction_head", "cursor", "lease"]
    .map((table) => `row_security_active(to_regclass('${n.schema}.${table}_' || ${topicId}))`);
  return `(${tests.join(" OR ")}) IS TRUE`;
}

/** For a topic where it applies. Fails unless the policies show every row. */
export async function assertVisible(db: TransactionLike, { id, names: n }: TopicShape): Promise<void> {
  await execute(db, `SELECT ${n.schema}.assert_visible(${id})::text`);
}
