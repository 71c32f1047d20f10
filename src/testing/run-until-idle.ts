import * as v from "valibot";
import { partsOf } from "../app/worker.ts";
import type { Consumer } from "../consume/consumer.ts";
import { checkHandler, type Handler } from "../consume/handler.ts";
import { check } from "../model/check.ts";
import type { Queryable } from "../model/database.ts";
import { invalidArgument } from "../model/errors.ts";
import { select } from "../postgres/sql.ts";
import { duration, flag, integer, list, options, time } from "../util/checks.ts";
import type { Duration } from "../util/duration.ts";
import { isDate } from "../util/kinds.ts";
import { DeliveryMonitor } from "./delivery-monitor.ts";
import { HarnessError } from "./errors.ts";
import type { Lockstep, Stepper } from "./lockstep.ts";

export interface RunOptions {
  /** Ends the run with the clock at this time, or this much later than it began. Schedules tick until then. */
  until?: Duration | Date;
  /** Delivers each message again after it first succeeded, as a crash just before the settle would. */
  twice?: boolean;
  /** The run fails when one message is delivered more often than this. Default 100. */
  maxDeliveries?: number;
  /** The run fails when it meets more messages than this that were produced while it ran. Default 1,000. */
  maxNewMessages?: number;
}

export interface RunResult {
  /** Messages that are done. */
  handled: number;
  /** Attempts that failed, whether their messages were retried or are dead. */
  failed: number;
  /** What the handler threw or gave to `context.fail`, in order. */
  errors: unknown[];
}

/** A consumer, and a handler for what it receives. */
// deno-lint-ignore no-explicit-any
export interface ConsumerRun<Of = Consumer<any, any>> {
  consumer: Of;
  handler: Of extends Consumer<infer Received, infer Context> ? Handler<Received, Context> : never;
}

/** Those of a union of runs whose handlers fit their consumers. */
export type Matched<Run> = Run extends { consumer: infer Of } ? Extract<Run, ConsumerRun<Of>> : never;

export interface RunHost {
  database: Queryable;
  schema: string;
  now(): Date;
  lockstep: Lockstep;
}

interface Member extends ConsumerRun {
  monitor: DeliveryMonitor;
  /** When its last drain said that the next message is due. */
  dueMs: number;
  stalls: number;
}

/** A drain that waits at a gap takes about 100 ms. */
const MAX_STALLED_DRAINS = 10;

/** Takes a worker, a consumer and its handler, or a list of consumers with their handlers, and then the options. */
export async function runUntilIdle(host: RunHost, ...args: unknown[]): Promise<RunResult> {
  const worker = partsOf(args[0]);
  const [given, givenOptions = {}] = worker
    ? [worker.groups.map(({ consumer, handler }) => ({ consumer, handler })), args[1]]
    : Array.isArray(args[0])
    ? args
    : [[{ consumer: args[0], handler: args[1] }], args[2]];
  const runs = check(list(options({ consumer: v.unknown(), handler: v.unknown() })), given, "runUntilIdle consumers")
    .map(({ consumer, handler }) => ({
      consumer: checkConsumer(consumer as Consumer),
      handler: checkHandler(handler),
    }));
  const { until, ...guards } = check(
    options({
      until: v.optional(v.lazy((until) => isDate(until) ? time() : duration())),
      twice: v.optional(flag(), false),
      maxDeliveries: v.optional(integer(1), 100),
      maxNewMessages: v.optional(integer(0), 1000),
    }),
    givenOptions,
    "runUntilIdle options",
  );
  const untilMs = endOf(until, host.now());

  const stepper = host.lockstep.join();
  try {
    await worker?.prepare();
    const result: RunResult = { handled: 0, failed: 0, errors: [] };
    const highestOldId = await highestId(host.database, host.schema);
    const members = runs.map(({ consumer, handler }): Member => {
      const monitor = new DeliveryMonitor(guards, highestOldId, result.errors);
      return { consumer, handler: monitor.wrap(handler), monitor, dueMs: Infinity, stalls: 0 };
    });
    for (;;) {
      const nowMs = host.now().getTime();
      await drainAll(members, stepper, result, nowMs);
      const dueMs = Math.min(...members.map(({ dueMs }) => dueMs));
      if (untilMs === Infinity ? dueMs === Infinity : nowMs >= untilMs && dueMs > nowMs) return result;
      await stepper.step(Math.min(dueMs, untilMs));
    }
  } finally {
    stepper.leave();
  }
}

export function checkConsumer<Given extends Pick<Consumer<unknown>, "pull">>(consumer: Given): Given {
  if (typeof consumer?.pull === "function") return consumer;
  throw invalidArgument(
    "Invalid consumer",
    "Pass what client.consumer(topic, Type, { group }) returns, or a group's consumer. runUntilIdle also takes a worker.",
  );
}

function endOf(until: number | Date | undefined, now: Date): number {
  if (!isDate(until)) return now.getTime() + (until ?? Infinity);
  if (until >= now) return until.getTime();
  throw invalidArgument(
    `Invalid runUntilIdle options: until is before the clock's time, ${now.toISOString()}`,
    'Give a later time, or a duration such as "2h".',
  );
}

/** Drains the consumers in turn until none has anything due, because a handler may produce for any of them. */
async function drainAll(members: Member[], stepper: Stepper, result: RunResult, nowMs: number): Promise<void> {
  stepper.looking();
  for (let turn = 0, idle = 0; idle < members.length; turn++) {
    const member = members[turn % members.length]!;
    const { consumer, handler, monitor } = member;
    const callsBefore = monitor.calls;
    const { handled, failed, more, nextDueAt } = await consumer.drain(handler, { signal: monitor.signal });
    if (monitor.signal.aborted) throw monitor.signal.reason;
    result.handled += handled;
    result.failed += failed;

    const worked = monitor.calls > callsBefore || failed > 0;
    if (worked) stepper.worked();
    const dueMs = nextDueAt?.getTime() ?? Infinity;
    const overdue = dueMs === member.dueMs && dueMs <= nowMs;
    member.stalls = !worked && (more || overdue) ? member.stalls + 1 : 0;
    if (member.stalls === MAX_STALLED_DRAINS) throw stalledError(more);
    member.dueMs = dueMs;
    idle = more ? 0 : worked ? 1 : idle + 1;
  }
}

function stalledError(atGap: boolean): HarnessError {
  const reason = atGap
    ? "messages wait behind a transaction that produced to the topic and is still open. End it first."
    : "the consumer does not go by this harness's clock. Make it with harness.client, or on harness.database.";
  return new HarnessError(`runUntilIdle cannot go on: ${reason}`);
}

/** A consumer does not expose its topic, so this is the highest id in any topic. */
async function highestId(db: Queryable, schema: string): Promise<number> {
  const [row] = await select<{ id: number | null }>(
    db,
    `SELECT max(pg_catalog.pg_sequence_last_value(oid)) AS id FROM pg_catalog.pg_class
     WHERE relname LIKE 'message\\_id\\_%' AND relkind = 'S' AND relnamespace = $1::regnamespace`,
    [schema],
  );
  return row!.id ?? 0;
}
