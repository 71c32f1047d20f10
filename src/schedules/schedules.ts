/** Declaring and operating schedules. Upkeep produces their ticks. */
import * as v from "valibot";
import { check, checkName } from "../model/check.ts";
import type { Queryable } from "../model/database.ts";
import { assertFits, type ProduceResult } from "../model/entry.ts";
import { invalidArgument, PgTopicError } from "../model/errors.ts";
import type { Lifetime } from "../model/lifetime.ts";
import type { Priority } from "../model/message.ts";
import { checkMessageType, type MessageType } from "../model/message-type.ts";
import type { Context } from "../postgres/context.ts";
import { requireTopic, resolved, selectGated } from "../postgres/lookup.ts";
import { ownTransaction, withRetry } from "../postgres/retry.ts";
import { execute, select } from "../postgres/sql.ts";
import { optionSchemas, payloadHost, toEntry } from "../produce/entry.ts";
import { options } from "../util/checks.ts";
import type { Duration } from "../util/duration.ts";
import type { Json } from "../util/json.ts";
import { parseExact, withPayloadDigits } from "../util/json-digits.ts";
import { quote } from "../util/text.ts";
import { checkTiming, nextTick, timingAmbiguity } from "./cron.ts";
import { type Job, jobsSql, produceTick, type TickOptions } from "./ticks.ts";

export interface ScheduleDefinition<Input = unknown> extends Omit<TickOptions, "expiresIn"> {
  /** Five fields, six with seconds first, or a nickname such as `"@daily"`. */
  cron: string;
  /** An IANA name. Default `"UTC"`. */
  timezone?: string;
  topic: string;
  type: MessageType<number, Input, unknown>;
  payload: NoInfer<Input>;
  /** Counts from when each tick's message is produced. */
  expiresIn?: Duration | undefined;
}

export interface Schedule {
  name: string;
  cron: string;
  timezone: string;
  topic: string;
  /** The name of its messages' type. */
  messageName: string | null;
  version: number;
  payload: Json;
  key: string | null;
  routingKey: string | null;
  tenant: string | null;
  headers: Record<string, string>;
  /** These two are absent unless the definition has them. `expiresIn` is in milliseconds. */
  priority?: Priority;
  expiresIn?: number;
  paused: boolean;
  /** `null` while it is paused, and once the expression has no tick left. */
  nextRunAt: Date | null;
  /** The time of the last tick that was produced, or of the last `runNow`. */
  lastRunAt: Date | null;
  /** Why the due tick could not be produced. It is tried again. */
  error: string | null;
}

export interface Schedules {
  /** Creates the schedule or replaces its definition. It stays paused if it was, and an unchanged timing keeps its tick. */
  register<Input>(name: string, definition: ScheduleDefinition<Input>): Promise<Schedule>;
  /** By name. */
  list(): Promise<Schedule[]>;
  pause(name: string): Promise<void>;
  /** Continues with the next tick from now. Ticks that were missed during the pause are not produced. */
  resume(name: string): Promise<void>;
  /** Produces the message at once, also while paused. The next tick stays where it is. */
  runNow(name: string): Promise<ProduceResult>;
  /** A repeat with the same key produces nothing, for as long as the topic keeps the key. */
  runNow(name: string, options: { idempotencyKey?: string | undefined }): Promise<ProduceResult>;
  delete(name: string): Promise<void>;
}

export function createSchedules(context: Context, lifetime: Lifetime): Schedules {
  const { names: n } = context;
  return {
    register: (name, definition) => registerSchedule(context, name, definition),

    async list(): Promise<Schedule[]> {
      const { jobs } = await withRetry(
        context,
        (db) =>
          selectGated<{ jobs: Job[] }>(context, db, `ARRAY(SELECT j FROM (${jobsSql(n)}) j ORDER BY name) AS jobs`),
      );
      return jobs.map(toSchedule);
    },

    pause: (name) =>
      withJob(context, name, async (tx) => {
        await execute(
          tx,
          `UPDATE ${n.cronJob} SET paused = true, next_run_at = NULL, error = NULL, retry_at = NULL WHERE name = $1`,
          [name],
        );
      }),

    resume: (name) =>
      withJob(context, name, async (tx, job) => {
        await execute(
          tx,
          `UPDATE ${n.cronJob} SET paused = false, next_run_at = $2::timestamptz WHERE name = $1 AND paused`,
          [name, nextTick(job, new Date(job.now))],
        );
      }),

    async runNow(name: string, given: unknown = {}): Promise<ProduceResult> {
      lifetime.assertOpen();
      const { idempotencyKey } = check(
        options({ idempotencyKey: optionSchemas().idempotencyKey }),
        given,
        "run options",
      );
      return await lifetime.track(withJob(context, name, async (tx, job) => {
        const now = new Date(job.now);
        const result = await produceTick(context, tx, job, now, idempotencyKey);
        if (result.duplicate) return result;
        await execute(tx, `UPDATE ${n.cronJob} SET last_run_at = $2::timestamptz WHERE name = $1`, [name, now]);
        return result;
      }));
    },

    delete: (name) =>
      withJob(context, name, async (tx) => {
        await execute(tx, `DELETE FROM ${n.cronJob} WHERE name = $1`, [name]);
      }),
  };
}

async function registerSchedule(context: Context, name: string, given: unknown): Promise<Schedule> {
  checkName(name, "schedule");
  const { key, routingKey, tenant, headers, priority, expiresIn } = optionSchemas();
  const text = v.pipe(v.string("must be text"), v.maxLength(1000, "must be at most 1000 characters"));
  const { cron: givenCron, timezone, topic: topicName, type: givenType, payload, ...tickOptions } = check(
    options({
      cron: text,
      timezone: v.optional(text, "UTC"),
      topic: v.unknown(),
      type: v.unknown(),
      payload: v.optional(v.unknown()),
      key,
      routingKey,
      tenant,
      headers,
      priority,
      expiresIn,
    }),
    given,
    "schedule",
  );
  const checkedTopic = checkName(topicName, "topic");
  const type = checkMessageType(givenType);
  const cron = checkTiming({ cron: givenCron, timezone });
  const entry = await toEntry(type, payload, tickOptions, payloadHost(context));

  const { names: n } = context;
  return await ownTransaction(context, async (tx) => {
    const topic = await requireTopic(context, tx, checkedTopic);
    assertFits(resolved(context, topic), [entry]);
    const [clock] = await select<{ now: string; known: boolean }>(
      tx,
      `SELECT ${n.now} AS now, EXISTS (SELECT FROM ${n.cronJob} WHERE name = $1 AND (cron, timezone) = ($2, $3)) AS known`,
      [name, cron, timezone],
    );
    const ambiguity = timingAmbiguity({ cron, timezone });
    if (ambiguity && !clock!.known) throw invalidArgument(ambiguity.problem, ambiguity.hint);
    if (ambiguity) {
      context.log("warn", "A schedule may not tick when it was meant to", { schedule: name, ...ambiguity });
    }
    const next = nextTick({ cron, timezone }, new Date(clock!.now));
    // Registering a known schedule that has no tick left must not fail the application's start.
    if (!next && !clock!.known) {
      throw invalidArgument(`The cron expression ${quote(givenCron)} never ticks`, "Check its day, month and year.");
    }
    const stored: Job["options"] = {
      ...tickOptions,
      givenCron: cron === givenCron ? undefined : givenCron,
      messageName: type.name ?? undefined,
    };
    const sameTiming = "(j.cron, j.timezone) = (excluded.cron, excluded.timezone)";
    await execute(
      tx,
      `INSERT INTO ${n.cronJob} AS j (name, topic_id, cron, timezone, schema_version, payload, options, next_run_at)
       VALUES ($1, $2::bigint, $3, $4, $5::bigint, $6::json, $7::json, $8::timestamptz)
       ON CONFLICT (name) DO UPDATE SET topic_id = excluded.topic_id, cron = excluded.cron, timezone = excluded.timezone,
         schema_version = excluded.schema_version, payload = excluded.payload, options = excluded.options,
         error = CASE WHEN ${sameTiming} THEN j.error END, retry_at = NULL,
         next_run_at = CASE WHEN j.paused OR ${sameTiming} THEN j.next_run_at ELSE excluded.next_run_at END`,
      [name, topic.id, cron, timezone, type.version, entry.payload, JSON.stringify(stored), next],
    );
    return toSchedule(await lockJob(context, tx, name));
  });
}

async function withJob<Result>(
  context: Context,
  name: string,
  work: (tx: Queryable, job: Job) => Promise<Result>,
): Promise<Result> {
  checkName(name, "schedule");
  return await ownTransaction(context, async (tx) => {
    await selectGated(context, tx, "true");
    return await work(tx, await lockJob(context, tx, name));
  });
}

async function lockJob(context: Context, tx: Queryable, name: string): Promise<Job> {
  const [job] = await select<Job>(tx, `${jobsSql(context.names)} AND j.name = $1 FOR UPDATE OF j`, [name]);
  if (job) return job;
  throw new PgTopicError("SCHEDULE_NOT_FOUND", `There is no schedule ${quote(name)}`, {
    hint: "Register it with client.schedules.register, or check the spelling against client.schedules.list().",
  });
}

function toSchedule({ now: _now, options, ...job }: Job): Schedule {
  const parsed = parseExact(`[${job.payload}]`) as [Json];
  const schedule = {
    ...job,
    cron: options.givenCron ?? job.cron,
    payload: parsed[0],
    key: options.key ?? null,
    routingKey: options.routingKey ?? null,
    messageName: options.messageName ?? null,
    tenant: options.tenant ?? null,
    headers: options.headers ?? {},
    ...options.priority && { priority: options.priority },
    ...options.expiresIn && { expiresIn: options.expiresIn },
    nextRunAt: job.nextRunAt === null ? null : new Date(job.nextRunAt),
    lastRunAt: job.lastRunAt === null ? null : new Date(job.lastRunAt),
  };
  return withPayloadDigits(schedule, parsed, "0");
}
