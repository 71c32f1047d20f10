import { check, duration, time } from "../base/check.ts";
import type { Queryable } from "../base/database.ts";
import type { Duration } from "../base/duration.ts";
import { invalidArgument, quote } from "../base/errors.ts";
import { systemNames } from "../base/names.ts";
import { execute } from "../base/sql.ts";
import type { Client } from "../client.ts";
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

export async function startClock(db: Queryable, schema: string, client: Client, start: Date): Promise<Clock> {
  let nowMs = start.getTime();
  let moving: Promise<unknown> = Promise.resolve();

  async function set(ms: number): Promise<void> {
    await execute(db, `UPDATE ${clockTable(schema)} SET at = $1::timestamptz`, [new Date(ms)]);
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
      await client.upkeep.runOnce();
    }
    await set(targetMs);
    await client.upkeep.runOnce();
    // A running consumer waits by the real clock, and has to be told.
    const { topic, channel } = systemNames(schema);
    await execute(db, `SELECT pg_catalog.pg_notify('${channel}', id::text)::text AS sent FROM ${topic}`);
  }

  /** Moves that overlap are made one after another, each from where the last one ended. */
  function move(target: () => number): Promise<void> {
    const moved = moving.then(() => moveTo(target()));
    moving = moved.catch(() => {});
    return moved;
  }

  await set(nowMs);
  return {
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
}
