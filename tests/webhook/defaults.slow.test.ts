import assert from "node:assert/strict";
import { type ConsumerOptions, createClient } from "pgtopic";
import { instrument } from "pgtopic/otel";
import { webhook } from "pgtopic/webhook";
import { range, V1 } from "../support/fixture.ts";
import { onEachHarness, type Open } from "../support/harnesses.ts";
import { type Delivery, withReceiver } from "./receiver.ts";

type Reply = [status: number, retryAfter?: string];
type Rig = Awaited<ReturnType<typeof openRig>>;
const DAY = 86_400;

async function openRig(open: Open, count: number) {
  const harness = await open({ now: 0 });
  const warnings: string[] = [];
  const keep = (...line: unknown[]) => void warnings.push(JSON.stringify(line));
  const logger = { debug() {}, info() {}, warn: keep, error: keep };
  const client = createClient(harness.database, { schema: harness.schema, logger });
  await client.topics.register("t");
  await client.producer("t", V1).produceBatch(range(count).map((n) => ({ payload: `private-${n}` })));
  return {
    harness,
    client,
    warnings,
    /** The second of each request. */
    seconds: [] as number[],
    consumer: (options: Partial<ConsumerOptions> = {}) => client.consumer("t", V1, { group: "g", ...options }),
    async left() {
      const [{ lag, dead }] = await client.groups.list("t");
      return { lag, dead };
    },
  };
}

/** The endpoint's reply quotes the payload, as a validation error does. */
async function withEndpoint(
  open: Open,
  count: number,
  reply: (second: number, delivery: Delivery) => Reply,
  body: (rig: Rig, push: ReturnType<typeof webhook>) => Promise<void>,
) {
  const rig = await openRig(open, count);
  await withReceiver((delivery, response) => {
    rig.seconds.push(rig.harness.clock.now().getTime() / 1000);
    const [status, retryAfter] = reply(rig.seconds.at(-1)!, delivery);
    response.writeHead(status, retryAfter ? { "Retry-After": retryAfter } : {}).end(`Got ${delivery.body.data}`);
  }, ({ url, secret }) => body(rig, webhook({ url, secret }))).finally(() => rig.client.close());
  assert.doesNotMatch(rig.warnings.join(), /private/);
}

onEachHarness("a webhook on a default consumer", (test) => {
  test("opens the breaker at 400 to everything, and delivers all once the endpoint is mended", (open) =>
    withEndpoint(open, 100, (second) => [second < 30 ? 400 : 200], async (r, push) => {
      const consumer = r.consumer();
      await r.harness.runUntilIdle(consumer, push, { until: "29s" });
      assert.ok(r.seconds.length <= 20 + 16 + 5, `${r.seconds.length} requests`);
      assert.match(r.warnings.join(), /The breaker has opened/);
      assert.equal((await r.harness.runUntilIdle(consumer, push)).handled, 100);
      assert.deepEqual(await r.left(), { lag: 0, dead: 0 });
    }));

  test("stops at 410, keeps the messages, says why, and sends them after a restart", (open) =>
    withEndpoint(open, 100, (second) => [second < 3600 ? 410 : 200], async (r, push) => {
      const consumer = r.consumer();
      await r.harness.runUntilIdle(consumer, push, { until: "1h" });
      assert.deepEqual((await consumer.drain(push)).nextDueAt, new Date(DAY * 1000));
      assert.deepEqual(r.seconds, Array(16).fill(0));
      assert.deepEqual(await r.left(), { lag: 100, dead: 0 });
      assert.match(r.warnings.join(), /answered 410, which asks for no more webhooks/);
      assert.equal((await r.consumer().drain(push)).handled, 100);
    }));

  for (const [reply, wait] of [[[429, "60"], 60], [[503, "2"], 2], [[429], 5]] as [Reply, number][]) {
    test(`waits as a whole after ${reply.join(" with Retry-After ")}, and uses no attempt`, (open) =>
      withEndpoint(open, 100, (second) => second < 3 * wait ? reply : [200], async (r, push) => {
        const consumer = r.consumer({ retry: { attempts: 1 } });
        assert.equal((await r.harness.runUntilIdle(consumer, push)).handled, 100);
        assert.deepEqual(r.seconds, [...Array(16).fill(0), wait, 2 * wait, ...Array(100).fill(3 * wait)]);
        assert.match(r.warnings.join(), new RegExp(`has paused.*answered ${reply[0]}.*"pauseMs":${wait}000`));
      }));
  }

  test("keeps to the longest of several waits", (open) => {
    const reply = (second: number, { body }: Delivery): Reply => second > 0 ? [200] : [429, body.id === 2 ? "60" : "1"];
    return withEndpoint(open, 4, reply, async (r, push) => {
      await r.harness.runUntilIdle(r.consumer(), push);
      assert.deepEqual(r.seconds, [0, 0, 0, 0, 60, 60, 60, 60]);
    });
  });

  test("retries a 503 for over three days, also when it is wrapped and traced", (open) =>
    withEndpoint(open, 1, () => [503], async (r, push) => {
      const wrapper = Object.assign((...args: Parameters<typeof push>) => push(...args), push);
      await r.harness.runUntilIdle(instrument(r.client).consumer("t", V1, { group: "g" }), wrapper);
      assert.equal(r.seconds.length, 40);
      assert.ok(r.seconds.at(-1)! > 3 * DAY);
      assert.deepEqual(await r.left(), { lag: 0, dead: 1 });
    }));

  test("leaves the consumer what it states", (open) =>
    withEndpoint(open, 3, () => [503], async (r, push) => {
      await r.harness.runUntilIdle(r.consumer({ retry: { attempts: 2 } }), push);
      assert.deepEqual([r.seconds.length, await r.left()], [6, { lag: 0, dead: 3 }]);
      await r.consumer({ group: "h", breaker: { failures: 1 }, concurrency: 1 }).drain(push);
      assert.equal(r.seconds.length, 7);
    }));
});
