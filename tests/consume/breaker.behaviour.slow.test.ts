import assert from "node:assert/strict";
import { type ConsumerOptions, type Handler, type Message, PermanentError } from "pgtopic";
import { fill, gate, onEach, range, rejectsWith, until, V1 } from "../support/fixture.ts";
import { onEachHarness, type Open } from "../support/harnesses.ts";

/** `calls` has each handler call's message and second. The service is down until `upAt`. */
async function openOutage(open: Open, count: number, upAt: number, options: Partial<ConsumerOptions>) {
  const harness = await open({ now: 0 });
  const { client, clock } = harness;
  await client.topics.register("t");
  await client.producer("t", V1).produceBatch(range(count).map((payload) => ({ payload })));
  const calls: { id: number; attempt: number; second: number }[] = [];
  function call({ id, attempt, payload }: Message) {
    const second = clock.now().getTime() / 1000;
    calls.push({ id, attempt, second });
    if (second < upAt || payload === "poison") throw new Error("down");
  }
  return { harness, client, calls, call, consumer: client.consumer("t", V1, { group: "g", ...options }) };
}

onEachHarness("on the harness's clock", (test) => {
  for (const runner of ["each", "batch", "transactional"]) {
    test(`a breaker rides out an outage, with a ${runner} handler`, async (open) => {
      const { harness, client, calls, call, consumer } = await openOutage(open, 12, 60, {
        breaker: { failures: 3, probeEvery: "15s" },
        retry: { attempts: 2 },
        transactional: runner === "transactional",
      });
      const handler: Handler = runner === "batch" ? { batch: (messages) => messages.forEach(call) } : call;
      await harness.runUntilIdle(consumer, handler, { until: "59s" });
      const probes = calls.filter(({ second }) => second > 0);
      assert.deepEqual(probes.map(({ second }) => second), [15, 30, 45]);
      assert.equal(new Set(probes.map(({ id }) => id)).size, 3);
      assert.deepEqual((await client.groups.list("t"))[0].waitingFor, ["breaker"]);
      assert.deepEqual((await client.topics.health("t")).warnings.map(({ code }) => code), ["BREAKER_OPEN"]);

      assert.equal((await harness.runUntilIdle(consumer, handler)).handled, 12);
      assert.equal(calls.filter(({ second, attempt }) => second >= 60 && attempt > 1).length, 3);
      const { dead, lag, waitingFor } = (await client.groups.list("t"))[0];
      assert.deepEqual([dead, lag, waitingFor], [0, 0, []]);
    });
  }

  test("messages that always fail still die, also when there are enough of them to open the breaker", async (open) => {
    const { harness, client, call, consumer } = await openOutage(open, 0, 0, {
      breaker: { failures: 2 },
      retry: { attempts: 3 },
    });
    const payloads = ["poison", "poison", "poison", "healthy", "poison", "healthy"];
    await client.producer("t", V1).produceBatch(payloads.map((payload) => ({ payload })));
    assert.equal((await harness.runUntilIdle(consumer, call)).handled, 2);
    assert.equal((await client.groups.list("t"))[0].dead, 4);
  });

  const RUNS: Record<string, [before: number, after: number, Partial<ConsumerOptions>?, ((n: number) => object)?]> = {
    "with keys": [100, 0],
    "on both sides": [100, 30],
    "with no keys": [3000, 0, {}, () => ({})],
    "under a rate": [100, 0, { limits: { rate: { max: 30, per: "1s" }, inFlight: 4 } }],
    "in one tenant": [100, 0, { limits: { tenant: { inFlight: 4 } } }, () => ({ tenant: "a" })],
    "in many tenants": [100, 0, { limits: { tenant: {} } }, (n) => ({ tenant: `t${n}` })],
    "of a higher priority": [100, 0, {}, (n) => ({ priority: n < 100 ? "high" : "low" })],
  };
  for (const [title, [before, after, options, fields = (n: number) => ({ key: `k${n}` })]] of Object.entries(RUNS)) {
    test(`probes find 20 healthy messages behind ${before} that always fail, ${title}`, async (open) => {
      const { harness, client, calls, call, consumer } = await openOutage(open, 0, 0, { breaker: {}, ...options });
      const payloads = [...Array(before).fill("poison"), ...Array(20).fill("healthy"), ...Array(after).fill("poison")];
      await client.producer("t", V1).produceBatch(payloads.map((payload, n) => ({ payload, ...fields(n) })));
      await harness.runUntilIdle(consumer, call, { until: "21s" });
      const first = calls.findIndex(({ id }) => payloads[id - 1] === "healthy");
      assert.ok(first >= 20 && first < 26, `The first healthy one was call ${first}`);
    });
  }

  test("a probe keeps its key's order, and counts as one towards a drain's max", async (open) => {
    const { harness, client, calls, call, consumer } = await openOutage(open, 0, 5, { breaker: { failures: 2 } });
    await client.producer("t", V1).produceBatch(range(12).map((payload) => ({ payload, key: `k${payload % 4}` })));
    await consumer.drain(call);
    await harness.clock.advance("5s");
    calls.length = 0;
    assert.equal((await consumer.drain(call, { max: 3 })).handled, 3);
    await harness.runUntilIdle(consumer, call);
    const byKey = range(4).map((key) => calls.map(({ id }) => id).filter((id) => (id - 1) % 4 === key));
    assert.deepEqual(byKey, range(4).map((key) => [key + 1, key + 5, key + 9]));
  });

  test("one key's failures and permanent ones do not open it", async (open) => {
    const { harness, client, consumer } = await openOutage(open, 3, 0, {
      breaker: { failures: 2 },
      retry: { attempts: 2 },
    });
    await client.producer("t", V1).produceBatch(range(2).map((payload) => ({ payload, key: "k" })));
    await harness.runUntilIdle(consumer, ({ key }) => Promise.reject(key ? new Error("no") : new PermanentError("no")));
    assert.equal((await client.groups.list("t"))[0].dead, 5);
  });

  test("an hour's rate passes at once, and a cancelled message is never due", async (open) => {
    const limits = { rate: { max: 20, per: "1h" } } as const;
    const { harness, client, calls, call, consumer } = await openOutage(open, 45, 0, { limits });
    await client.producer("t", V1).produce("reminder", { key: "k", delay: "1d" });
    await harness.runUntilIdle(consumer, call, { until: "3h" });
    assert.deepEqual([0, 3600, 7200].map((at) => calls.filter(({ second }) => second === at).length), [20, 20, 5]);
    await client.topics.cancel("t", { key: "k" });
    assert.equal((await harness.runUntilIdle(consumer, call)).handled, 0);
    assert.equal(harness.clock.now().getUTCHours(), 3);
  });

  test("a running consumer wakes when the clock passes its rate", async (open) => {
    const limits = { rate: { max: 1, per: "1h" } } as const;
    const { harness, calls, call, consumer } = await openOutage(open, 2, 0, { limits, pollInterval: "1m" });
    void consumer.consume(call);
    await until(() => calls.length === 1);
    await harness.clock.advance("1h");
    await until(() => calls.length === 2, 20_000);
  });
});

onEach("a running consumer's breaker", (test) => {
  test("spares the handlers that were running, and only a probe closes it", async (fixture) => {
    await fill(fixture, 10);
    const observer = fixture.newClient();
    const group = async () => (await observer.groups.list("t"))[0];
    const [allStarted, slow] = [gate(), gate()];
    let calls = 0;
    const breaker = { failures: 2, probeEvery: "1h" } as const;
    const options = { group: "g", breaker, concurrency: 4, retry: { attempts: 1 }, pollInterval: 20, upkeep: false };
    void fixture.client.consumer("t", V1, options).consume(async ({ id }) => {
      if (++calls > 4) return;
      if (calls === 4) allStarted.open();
      await (id > 2 ? slow : allStarted).opened;
      if (id !== 4) throw new Error("down");
    });
    await until(async () => (await group())?.waitingFor.includes("breaker")).finally(slow.open);
    await until(async () => (await group()).lag === 7 && (await group()).retrying === 1);
    assert.deepEqual([calls, (await group()).dead, (await group()).waitingFor], [4, 2, ["breaker"]]);

    await fixture.advance(3_600_000);
    await until(async () => (await group()).lag === 0 && (await group()).waitingFor.length === 0);
    assert.equal((await group()).dead, 2);
  });

  test("is refused if it makes no sense", async ({ client }) => {
    for (const name of ["failures", "probeEvery", "burst"]) {
      const options = { group: "g", breaker: { [name]: 0 } };
      await rejectsWith(() => client.consumer("t", V1, options), "INVALID_ARGUMENT", new RegExp(name));
    }
  });
});
