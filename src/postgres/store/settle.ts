/** Ends or renews a lease. Both check its fencing token, so a holder that has lost it can only report successes. */
import { check, messageIds } from "../../model/check.ts";
import { invalidArgument } from "../../model/errors.ts";
import { type Failure, leaseLost, type Outcomes, type Reports, type Settled } from "../../model/lease.ts";
import { assertReportsFit } from "../../model/reports.ts";
import { backoffMs, sleep } from "../../util/timers.ts";
import { callTopic, StaleTopic } from "../guard.ts";
import { roundTrip } from "../retry.ts";
import { idRanges, millis, select } from "../sql.ts";
import type { GroupHandle } from "./group-handle.ts";

type SettleReply = { status: "settled" } & Settled | { status: "lost" | "busy" } | { status: "not_leased"; id: number };

/**
 * A lease's row is briefly locked by a renewal, or by a transaction whose disconnect the server has not noticed yet.
 */
const BUSY_TRIES = 8;

export async function settle(
  group: GroupHandle,
  token: string,
  { done = [], failed = [], keep = [], reports }: Outcomes,
  mode: "strict" | "lenient",
): Promise<Settled> {
  const { context, topic, settings } = group;
  if (mode === "strict") checkSettlement(token, done, failed);
  if (mode === "strict") assertReportsFit(reports, context.maxPayloadBytes);
  const reported = JSON.stringify(reports);
  const failures = JSON.stringify(Object.fromEntries(failed.map(({ id, ...failure }) => [id, failure])));
  const params = [settings.group, token, idRanges(done), failures, idRanges(keep), mode, context.notify, reported];
  for (let tries = 0;; tries++) {
    const [row] = await topic.use((resolved) =>
      roundTrip(context, async (db) => {
        if (context.before) await context.before("settle");
        return await callTopic<{ reply: string }>(
          db,
          resolved,
          `SELECT ${resolved.names.settle}($1, $2::uuid, $3::int8multirange, $4::jsonb, $5::int8multirange, $6,
             $7::boolean, $8::jsonb) AS reply`,
          params,
        );
      })
    );
    const reply = JSON.parse(row!.reply) as SettleReply;
    if (reply.status === "settled") return reply;
    if (reply.status === "not_leased") {
      throw invalidArgument(
        `Message ${reply.id} is not in this lease`,
        "Nothing was settled. Use the ids that pull gave.",
      );
    }
    if (reply.status === "lost" && mode === "lenient" && done.length > 0) {
      const call = "settle_late($1::bigint, $2, $3::uuid, $4::int8multirange, $5::boolean, $6::jsonb)";
      throw leaseLost(topic.name, settings.group, {
        done: Number(await callShared(group, call, token, done, reported)),
      });
    }
    if (reply.status === "lost" || tries === BUSY_TRIES) throw leaseLost(topic.name, settings.group);
    await sleep(backoffMs(tries, 5, 500));
  }
}

/** For a lease that a transaction has locked. */
export async function releaseFromLease(
  group: GroupHandle,
  token: string,
  ids: readonly number[],
  keptKeys: readonly string[],
): Promise<void> {
  const call = "release_from_lease($1::bigint, $2, $3::uuid, $4::int8multirange, $6::jsonb, $5::boolean)";
  await callShared(group, call, token, ids, JSON.stringify(keptKeys));
}

async function callShared(
  { context, topic, settings }: GroupHandle,
  call: string,
  token: string,
  ids: readonly number[],
  ...more: string[]
): Promise<string> {
  const [row] = await topic.use((resolved) => {
    const sql = `SELECT ${resolved.names.schema}.${call}::text AS reply`;
    const params = [resolved.id, settings.group, token, idRanges(ids), context.notify, ...more];
    return roundTrip(context, (db) => callTopic<{ reply: string }>(db, resolved, sql, params));
  });
  return row!.reply;
}

export async function checkIn(
  { context, topic, settings }: GroupHandle,
  tokens: readonly string[],
  reports?: Reports,
): Promise<number[]> {
  const [row] = await topic.use((resolved) => {
    const sql = `SELECT ${resolved.names.schema}.check_in($1::bigint, $2, $3::uuid[], $4::jsonb)::text AS ids`;
    const params = [resolved.id, settings.group, tokens, JSON.stringify(reports)];
    return roundTrip(context, (db) => callTopic<{ ids: string }>(db, resolved, sql, params));
  });
  return JSON.parse(row!.ids);
}

export async function extend({ context, topic, settings }: GroupHandle, token: string): Promise<Date> {
  checkLease(token);
  const row = await topic.use(async (resolved) => {
    const { id, names: n, guard } = resolved;
    const [renewed] = await roundTrip(context, (db) =>
      select<{ expiresAt: string }>(
        db,
        `UPDATE ${n.lease} SET expires_at = ${n.now} + ${millis("duration_ms")}
         WHERE token = $2::uuid AND NOT isempty(message_ids) AND ${guard ?? "true"}
           AND group_id = (SELECT id FROM ${n.consumerGroup} WHERE topic_id = ${id} AND name = $1)
         RETURNING expires_at AS "expiresAt"`,
        [settings.group, token],
      ));
    if (!renewed && guard) throw new StaleTopic(resolved);
    return renewed;
  });
  if (!row) throw leaseLost(topic.name, settings.group);
  return new Date(row.expiresAt);
}

/** A pull's caller gives the token. These checks are here so that a remote client leaves them to its router. */
function checkLease(token: unknown): void {
  if (typeof token === "string" && /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(token)) return;
  throw invalidArgument("Invalid lease", "Pass the lease exactly as pull gave it. A pull without messages has none.");
}

function checkSettlement(token: unknown, done: readonly number[], failed: readonly Failure[]): void {
  checkLease(token);
  const doneIds = new Set(check(messageIds(), [...done], "settlement.done"));
  const both = failed.find(({ id }) => doneIds.has(id));
  if (both) throw invalidArgument(`Invalid settlement: message ${both.id} is both done and failed`, "List it once.");
}
