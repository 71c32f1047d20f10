// It replaces the timers, and so needs a process to itself.
import assert from "node:assert/strict";
import { it } from "node:test";
import { ClaimSchedule } from "../../src/consume/claim-schedule.ts";
import { checkConsumer } from "../../src/consume/options.ts";
import type { Claim } from "../../src/model/lease.ts";
import { replaceTimers } from "../../src/util/timers.ts";
import { V1 } from "../support/fixture.ts";

/** How many messages 10 simulated seconds deliver at 1 per 100 ms. Each leg of a round trip takes `legMs()`. */
function deliveries(legMs: () => number) {
  let [now, allowedAt, count] = [0, 0, 0];
  replaceTimers({ now: () => now, start: () => () => {}, defer() {} });
  const schedule = new ClaimSchedule(checkConsumer(V1, { group: "g" }));
  const iso = (ms: number) => new Date(ms).toISOString();
  while ((now += Math.max(0, schedule.waitMs())) < 10_000) {
    schedule.claiming();
    const sentAt = now;
    const storeNow = now += legMs();
    const leased = Number(storeNow >= allowedAt);
    if (leased) [allowedAt, count] = [storeNow + 100, count + 1];
    now += legMs();
    const reply = { count: leased, limitedBy: "rate", now: iso(storeNow), nextDueAt: iso(allowedAt) };
    schedule.claimed({ ...reply, sentAt, receivedAt: now } as Claim);
  }
  return count;
}

it("a rate of 1 per 100 ms loses nothing to a steady round trip, and little to an uneven one", () => {
  assert.equal(deliveries(() => 12), 100);
  let legs = 0;
  assert.ok(deliveries(() => [1, 3, 4, 2, 1][legs++ % 5]) >= 95);
});
