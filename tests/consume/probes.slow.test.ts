// A probe takes its message out of turn. That must lose nothing, and keep each key's order and the group's limits.
import assert from "node:assert/strict";
import fc from "fast-check";
import type { GroupLimits } from "pgtopic";
import { V1 } from "../support/fixture.ts";
import { onEachHarness } from "../support/harnesses.ts";

const RATE = { max: 7, per: "2s" } as const;
const LIMITS: (GroupLimits | undefined)[] = [undefined, { rate: RATE }, { tenant: { rate: RATE } }];

const message = fc.record({
  lane: fc.constantFrom<object>({}, { key: "a" }, { key: "b" }, { key: "c" }, { priority: "high" }, {
    priority: "low",
  }),
  tenant: fc.constantFrom("t", "u", "v"),
  delay: fc.constantFrom(0, 0, 0, 0, 3000, 9000),
});

onEachHarness("a service that comes and goes", (test) => {
  for (const [seed, limits] of LIMITS.entries()) {
    test(`gets each message once and in order, with the limits ${JSON.stringify(limits)}`, async (open) => {
      const harness = await open({ now: 0 });
      const { client, clock } = harness;
      await client.topics.register("t", { partitionSize: 20 });
      const sent = fc.sample(message, { seed, numRuns: 45 })
        .map(({ lane, ...options }, payload) => ({ key: null as string | null, ...lane, ...options, payload }));
      await client.producer("t", V1).produceBatch(sent);

      const calls: { at: number; tenant: string | null }[] = [];
      const done: number[] = [];
      const breaker = { failures: 2, probeEvery: "1s" } as const;
      const consumer = client.consumer("t", V1, {
        group: "g",
        breaker,
        limits,
        retry: { attempts: 99, maxBackoff: "2s" },
      });
      await harness.runUntilIdle(consumer, ({ payload, tenant }) => {
        calls.push({ at: clock.now().getTime(), tenant });
        if (calls.length % 20 < 8) throw new Error("down");
        done.push(payload as number);
      });

      assert.ok(calls.length > done.length + 15);
      assert.deepEqual([...done].sort((a, b) => a - b), sent.map(({ payload }) => payload));
      for (const key of "abc") {
        const inOrder = sent.filter((each) => each.key === key).sort((a, b) => a.delay - b.delay);
        assert.deepEqual(done.filter((n) => sent[n].key === key), inOrder.map(({ payload }) => payload));
      }
      for (const { at, tenant } of limits ? calls : []) {
        const window = calls.filter((each) =>
          each.at >= at && each.at < at + 2000 && (limits!.rate || each.tenant === tenant)
        );
        assert.ok(window.length <= RATE.max);
      }
    });
  }
});
