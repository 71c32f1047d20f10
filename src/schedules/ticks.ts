/** Reads a schedule's row, and produces its message. */
import type { Queryable } from "../model/database.ts";
import type { CheckedOptions, ProduceResult } from "../model/entry.ts";
import type { Context } from "../postgres/context.ts";
import type { SystemNames } from "../postgres/names.ts";
import { appendIn } from "../postgres/store/append.ts";
import { withTopic } from "../postgres/topic-handle.ts";
import type { Timing } from "./cron.ts";

export type TickOptions = Pick<CheckedOptions, "key" | "routingKey" | "tenant" | "headers" | "priority" | "expiresIn">;

export interface Job extends Timing {
  name: string;
  topic: string;
  version: number;
  /** JSON text. */
  payload: string;
  /** `givenCron` is the expression as it was registered, if `cron` had to be rewritten. */
  options: TickOptions & { givenCron?: string; messageName?: string };
  paused: boolean;
  nextRunAt: string | null;
  lastRunAt: string | null;
  error: string | null;
  now: string;
}

/** The schedules `j` whose topics `t` exist. It follows `FROM`, and takes further conditions. */
export function liveJobs(n: SystemNames): string {
  return `${n.cronJob} j JOIN ${n.topic} t ON t.id = j.topic_id WHERE NOT t.destroying`;
}

/** A query for `Job`s, which takes further conditions. */
export function jobsSql(n: SystemNames): string {
  return `SELECT j.name, j.cron, j.timezone, t.name AS topic, j.schema_version AS version, j.payload::text, j.options,
    j.paused, j.next_run_at AS "nextRunAt", j.last_run_at AS "lastRunAt", j.error, ${n.now} AS now FROM ${liveJobs(n)}`;
}

export async function produceTick(
  context: Context,
  tx: Queryable,
  job: Job,
  at: Date,
  idempotencyKey?: string,
): Promise<ProduceResult> {
  const { payload, options } = job;
  const headers = JSON.stringify({
    ...options.headers,
    "pgtopic-schedule": job.name,
    "pgtopic-scheduled-at": at.toISOString(),
  });
  const entry = {
    type: { name: options.messageName ?? null, version: job.version },
    payload,
    headers,
    options: { ...options, idempotencyKey },
    keyScope: ["schedule", job.name],
    size: payload.length,
    refusedNull: undefined,
  };
  const [result] = await withTopic(
    context,
    job.topic,
    (topic) => appendIn(context, tx, topic, [entry]),
    tx,
  );
  return result!;
}
