/** Runs passes of the due chores, round-robin. `runOnce` is one round, and a resident loop one after another. */
import { describeError } from "../model/describe-error.ts";
import type { Context } from "../postgres/context.ts";
import { isDriverClosed, isOutage } from "../postgres/database-errors.ts";
import { isBehind, topicNotMigrated } from "../postgres/install/gate.ts";
import { roundTrip } from "../postgres/retry.ts";
import { assertVisible } from "../postgres/row-security.ts";
import { randomId } from "../util/random.ts";
import { backoffMs, every, nextTurn, performance } from "../util/timers.ts";
import { type Candidate, CHORES, filterDue } from "./candidates.ts";
import type { ChoreKind } from "./chores/chore.ts";
import { claimWorker, HEARTBEAT_MS, releaseWorker, removeInstance, renewClaim } from "./instance.ts";

/** After this long a pass yields to the other chores. */
const PASS_MS = 1000;
const MAX_FAILURE_COOLDOWN_MS = 300_000;

export interface ChoreRun {
  kind: ChoreKind;
  /** `null` for a system-wide chore. */
  topic: string | null;
  /** Rows and partitions removed, ticks produced, or tables vacuumed. */
  count: number;
  /** Why it failed, or `null`. */
  error: string | null;
}

export interface UpkeepResult {
  /** The chores that had work. */
  ran: ChoreRun[];
  /** Whether time ran out with work left. */
  more: boolean;
  /** When to call again: now if there is more, or else at a schedule's next tick, and in an hour at the latest. */
  nextDueAt: Date;
}

type RoundResult = Omit<UpkeepResult, "nextDueAt">;

export interface Round {
  context: Context;
  resident: boolean;
  stop: AbortSignal;
  /** By `performance.now()`. One pass is made even if it has passed. */
  deadline: number;
}

export async function runRound(round: Round, candidates: Candidate[]): Promise<RoundResult> {
  const result = await runChores(round, candidates.filter(({ kind }) => kind !== "vacuum"));
  // Last, so that it finds the rows that the others have deleted.
  const vacuumed = await runChores(round, candidates.filter(({ kind }) => kind === "vacuum"));
  return { ran: [...result.ran, ...vacuumed.ran], more: result.more || vacuumed.more };
}

async function runChores(round: Round, candidates: Candidate[]): Promise<RoundResult> {
  const queue = await filterDue(round.context, candidates);
  const ran = new Map<number, ChoreRun>();
  while (queue.length > 0 && !round.stop.aborted && (ran.size === 0 || performance.now() < round.deadline)) {
    const worker = queue.shift()!;
    const result = await runPass(round, worker);
    if (!result) continue;
    const count = (ran.get(worker.id)?.count ?? 0) + result.count;
    ran.set(worker.id, { kind: worker.kind, topic: worker.topic?.name ?? null, count, error: result.error });
    if (result.more) queue.push(worker);
    if (round.context.capabilities.embedded) await nextTurn();
  }
  return { ran: [...ran.values()], more: queue.length > 0 };
}

/** Gives `undefined` if another process has claimed the chore. It throws only if the database is unreachable. */
async function runPass(
  { context, resident, stop, deadline }: Round,
  { id, kind, topic, applied, rowSecurity }: Candidate,
): Promise<{ count: number; more: boolean; error: string | null } | undefined> {
  const chore = CHORES[kind];
  const instance = randomId();
  const sole = !chore.shared;
  const claim = await claimWorker(context, instance, id, { sole, cooledDown: resident && sole });
  if (!claim) return undefined;

  let lost = false;
  const stopHeartbeat = every(HEARTBEAT_MS, () => renewClaim(context, instance).then((held) => lost = !held, () => {}));
  const endsAt = Math.min(deadline, performance.now() + PASS_MS);
  const shouldStop = (): boolean => lost || stop.aborted || performance.now() >= endsAt;
  try {
    if (topic && isBehind(context, applied)) throw topicNotMigrated(context, topic.name);
    if (topic && rowSecurity) await roundTrip(context, (db) => assertVisible(db, topic));
    const { count, more, progress } = await chore.pass({
      context,
      topic,
      progress: claim.progress,
      resident,
      stop,
      shouldStop,
    });
    const waits = more
      ? { dueInMs: 0, cooldownMs: 0 }
      : { dueInMs: chore.everyMs ?? 0, cooldownMs: chore.cooldownMs(topic) };
    await releaseWorker(context, instance, { ...waits, progress, error: null });
    return { count, more, error: null };
  } catch (cause) {
    if (isOutage(cause) || (cause instanceof Error && isDriverClosed(cause))) {
      await removeInstance({ ...context, retryForMs: 0 }, instance);
      throw cause;
    }
    const error = describeError(cause);
    if (claim.failures === 0) {
      context.log("warn", "A chore failed, and will be tried again", { kind, topic: topic?.name, error });
    }
    await releaseWorker(context, instance, {
      dueInMs: 0,
      cooldownMs: backoffMs(claim.failures, 2000, MAX_FAILURE_COOLDOWN_MS),
      error,
    });
    return { count: 0, more: false, error };
  } finally {
    stopHeartbeat();
  }
}
