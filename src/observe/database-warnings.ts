/** Warnings about the database itself: its sequences and its clock. */
import type { Queryable } from "../model/database.ts";
import { REPAIR_HINT } from "../postgres/database-errors.ts";
import { selectLog } from "../postgres/read-log.ts";
import { select } from "../postgres/sql.ts";
import type { ResolvedTopic } from "../postgres/topic-shape.ts";
import { formatDuration } from "../util/duration.ts";
import type { HealthWarning } from "./warning.ts";

export async function sequenceBehind(db: Queryable, { id, names: n }: ResolvedTopic): Promise<HealthWarning[]> {
  const rows = await select<{ drawn: number; seen: number }>(
    db,
    `SELECT * FROM ${n.schema}.id_state(${id}) WHERE drawn < seen`,
  );
  return rows.map(({ drawn, seen }) => ({
    code: "SEQUENCE_BEHIND",
    message: `The sequence ${n.messageIds} is at ${drawn}, behind id ${seen} that is already in use, so produce fails`,
    hint: REPAIR_HINT,
  }));
}

export async function clockBehind(db: Queryable, topic: ResolvedTopic): Promise<HealthWarning[]> {
  const { names: n } = topic;
  const rows = await selectLog<{ seconds: number }>(
    db,
    topic,
    `SELECT round(date_part('epoch', peak - ${n.now})) AS seconds FROM greatest(
       (SELECT max(greatest(clock_at, clock_peak)) FROM ${n.cursor}),
       (SELECT created_at FROM ${n.messageLog} ORDER BY id DESC LIMIT 1)) peak
     WHERE peak > ${n.now} + interval '1 second'`,
  );
  return rows.map(({ seconds }) => ({
    code: "CLOCK_BEHIND",
    message: `The database's clock has stepped back: it is ${
      formatDuration(seconds * 1000)
    } behind a time that it gave`,
    hint: "Leases and retries have followed it. Delayed messages, schedules and retention wait for their times. " +
      "Correct the server's clock, and have NTP slew it instead of stepping it.",
  }));
}
