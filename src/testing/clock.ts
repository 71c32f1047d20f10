import type { Client } from "../client.ts";
import { check } from "../model/check.ts";
import { testClocks } from "../model/test-clocks.ts";
import { invalidArgument } from "../model/errors.ts";
import type { Context } from "../postgres/context.ts";
import { execute } from "../postgres/sql.ts";
import { schedulesChore } from "../upkeep/chores/schedules.ts";
import { duration, time } from "../util/checks.ts";
import type { Duration } from "../util/duration.ts";
import { quote } from "../util/text.ts";
import { HarnessError } from "./errors.ts";
import { clockTable } from "./prepare.ts";

/** The library's time, which stands still until it is moved. `Date.now()` and SQL's own `now()` are not affected. */
export interface Clock {
  now(): Date;
  /** Stops at each schedule tick on the way to fire it, and applies retention at the end. It runs no handler. */
  advance(by: Duration): Promise<void>;
  /** As `advance`. The clock never goes back. */
  advanceTo(time: Date): Promise<void>;
}

const MAX_TICKS = 10_000;

/** Moves the clock to a time, or to the next schedule tick if that is earlier. It stays if the time has passed. */
export type StepClock = (ms: number) => Promise<void>;

export async function startClock(
  context: Context,
  client: Client,
  start: Date,
): Promise<{ clock: Clock; step: StepClock; forget(): void }> {
  const { database: db, schema, names: n } = context;
  let nowMs = start.getTime();
  const id = crypto.randomUUID();
  let moving: Promise<unknown> = Promise.resolve();

  async function set(ms: number): Promise<void> {
    await execute(db, `UPDATE ${clockTable(schema)} SET at = $1::timestamptz, id = $2`, [new Date(ms), id]);
    nowMs = ms;
  }

  async function nextTick(): Promise<{ name: string; ms: number } | undefined> {
    const ticks = (await client.schedules.list())
      .flatMap(({ name, paused, nextRunAt }) => paused || !nextRunAt ? [] : [{ name, ms: nextRunAt.getTime() }]);
    return ticks.sort((a, b) => a.ms - b.ms)[0];
  }

  async function moveTo(targetMs: number): Promise<void> {
    for (let ticks = 0, tick; (tick = await nextTick()) && tick.ms <= targetMs; ticks++) {
      if (ticks === MAX_TICKS) {
        throw new HarnessError(
          `The clock stopped at ${new Date(nowMs).toISOString()}, after ${MAX_TICKS} schedule ticks in one move. ` +
            `Move it less far, or pause schedule ${quote(tick.name)} first.`,
        );
      }
      await set(Math.max(nowMs, tick.ms));
      await schedulesChore.pass({
        context,
        topic: undefined,
        progress: null,
        resident: false,
        shouldStop: () => false,
      });
    }
    await set(targetMs);
    const failed = (await client.upkeep.runOnce()).ran.find(({ error }) => error !== null);
    if (failed) throw new HarnessError(`The ${failed.kind} chore failed as the clock moved: ${failed.error}`);
    // A running consumer waits by the real clock, and has to be told.
    await execute(db, `SELECT pg_catalog.pg_notify('${n.channel}', id || ' change')::text AS sent FROM ${n.topic}`);
  }

  /** Moves that overlap are made one after another, each from where the last one ended. */
  function move(target: () => number | Promise<number>): Promise<void> {
    const moved = moving.then(target).then(moveTo);
    moving = moved.catch(() => {});
    return moved;
  }

  await set(nowMs);
  const clock: Clock = {
    now: () => new Date(nowMs),
    advance: (by) => move(() => nowMs + check(duration(), by, "duration")),
    advanceTo: (given) =>
      move(() => {
        const target = check(time(), given, "time");
        if (target.getTime() >= nowMs) return target.getTime();
        throw invalidArgument(
          `The clock is at ${new Date(nowMs).toISOString()}, and cannot go back to ${target.toISOString()}`,
          "Start it earlier, with createHarness({ now }).",
        );
      }),
  };
  const step: StepClock = (ms) => move(async () => Math.max(nowMs, Math.min(ms, (await nextTick())?.ms ?? ms)));
  testClocks().set(id, clock.now);
  return { clock, step, forget: () => void testClocks().delete(id) };
}
