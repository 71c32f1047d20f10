/** Ends or renews a lease. Both are guarded by its token, so a holder that has lost it changes nothing. */
import { describeError } from "../base/describe-error.ts";
import { invalidArgument, PgTopicError, quote } from "../base/errors.ts";
import { PermanentError, RetryLater } from "../base/handler-errors.ts";
import { roundTrip } from "../base/retry.ts";
import { execute, idRanges, millis, select } from "../base/sql.ts";
import { backoffMs, sleep } from "../base/timers.ts";
import { logFields, type Member } from "./member.ts";

export interface Failure {
  id: number;
  error: string;
  permanent?: boolean;
  /** The message runs again after this long, without using an attempt. */
  retryAfterMs?: number;
}

/** A message of the lease that is in no list goes back, without using an attempt. */
export interface Outcomes {
  done?: readonly number[];
  failed?: readonly Failure[];
  /** These stay in the lease, which is renewed. */
  keep?: readonly number[];
}

export interface FailureReport {
  version: number;
  outcome: "retry" | "dead";
  ids: number[];
}

export interface Settled {
  status: "settled";
  done: number;
  failures: FailureReport[];
  /** How long until the group's next retry or waiting message can be claimed. */
  dueInMs: number | null;
}

type SettleReply = Settled | { status: "lost" | "busy" } | { status: "stranger"; id: number };

/** A lease is locked for a moment by a renewal, or by a transaction whose end the server has yet to notice. */
const BUSY_TRIES = 8;

export function toFailure(id: number, thrown: unknown): Failure {
  const error = describeError(thrown);
  if (thrown instanceof RetryLater) return { id, error, retryAfterMs: thrown.afterMs };
  return { id, error, permanent: thrown instanceof PermanentError };
}

/** `"strict"` refuses an id that the lease does not hold. `"lenient"` ignores it, as a repeated call needs. */
export async function settle(
  member: Member,
  token: string,
  { done = [], failed = [], keep = [] }: Outcomes,
  mode: "strict" | "lenient" = "lenient",
): Promise<Settled> {
  const { context, settings } = member;
  const failures = JSON.stringify(Object.fromEntries(failed.map(({ id, ...failure }) => [id, failure])));
  const params = [settings.group, token, idRanges(done), failures, idRanges(keep), mode, context.notify];
  for (let tries = 0;; tries++) {
    const [row] = await member.topic.use(({ names: n }) =>
      roundTrip(context, (db) =>
        execute<{ reply: string }>(
          db,
          `SELECT ${n.settle}($1, $2::uuid, $3::int8multirange, $4::jsonb, $5::int8multirange, $6, $7::boolean) AS reply`,
          params,
        ))
    );
    const reply = JSON.parse(row!.reply) as SettleReply;
    if (reply.status === "settled") {
      logFailures(member, reply.failures);
      return reply;
    }
    if (reply.status === "stranger") {
      throw invalidArgument(
        `Message ${reply.id} is not in this lease`,
        "Nothing was settled. Use the ids that pull gave.",
      );
    }
    if (reply.status === "lost" || tries === BUSY_TRIES) throw leaseLost(member);
    await sleep(backoffMs(tries, 5, 500));
  }
}

/** Gives the lease its full duration again, and returns when it now expires. */
export async function extend(member: Member, token: string): Promise<Date> {
  const [row] = await member.topic.use(({ id, names: n }) =>
    roundTrip(member.context, (db) =>
      select<{ expiresAt: string }>(
        db,
        `UPDATE ${n.lease} SET expires_at = ${n.now} + ${millis("duration_ms")}
         WHERE token = $2::uuid AND NOT isempty(ids)
           AND group_id = (SELECT id FROM ${n.consumerGroup} WHERE topic_id = ${id} AND name = $1)
         RETURNING expires_at AS "expiresAt"`,
        [member.settings.group, token],
      ))
  );
  if (!row) throw leaseLost(member);
  return new Date(row.expiresAt);
}

export function leaseLost({ topic, settings }: Member): PgTopicError {
  return new PgTopicError(
    "LEASE_LOST",
    `Group ${quote(settings.group)} of topic ${quote(topic.name)} no longer has this lease`,
    {
      hint: "It was settled already, expired and was taken over, or was voided by a seek. Whatever it left unsettled " +
        "is delivered again. For long work, extend the lease or ask for a longer one.",
    },
  );
}

/** One line for each version and outcome. The errors themselves may quote payloads, so they stay in the database. */
export function logFailures(member: Member, reports: readonly FailureReport[]): void {
  for (const { version, outcome, ids } of reports) {
    const fields = { ...logFields(member), version, count: ids.length, ids: ids.slice(0, 10) };
    if (outcome === "dead") member.context.log("warn", "Messages are dead; deadLetters.list has their errors", fields);
    else member.context.log("info", "Messages failed, and will be retried", fields);
  }
}
