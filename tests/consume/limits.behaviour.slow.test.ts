import assert from "node:assert/strict";
import { type ConsumerOptions, defineMessage, type Handler, PermanentError } from "pgtopic";
import * as v from "valibot";
import { fill, type Fixture, gate, onEach, range, sleep, until, V1 } from "../support/fixture.ts";
import { setClock, spied } from "../support/upkeep.ts";

const RESIDENT = { group: "g", upkeep: false, pollInterval: "1m" } as const;

async function group({ client }: Fixture) {
  return (await client.metrics.get()).topics[0].groups[0];
}

/** A client whose claims are counted. */
function counted(fixture: Fixture) {
  const { database, statements } = spied(fixture.database);
  return {
    client: fixture.newClient({}, database),
    claims: () => statements.filter((text) => text.includes(".claim_")).length,
  };
}

onEach("a limited consumer", (test, backend) => {
  test("leases only what it can start, also when it states no limits itself", async (fixture) => {
    const { client } = fixture;
    await fill(fixture, 0);
    await client.consumer("t", V1, { group: "g", limits: { rate: { max: 100, per: "1h" } } }).drain(() => {});
    await client.producer("t", V1).produceBatch([..."aaaabbcdefgh"].map((key) => ({ key, payload: key })));
    const [blocked, started] = [gate(), [] as unknown[]];
    const draining = client.consumer("t", V1, { group: "g", concurrency: 4 })
      .drain(({ payload }) => (started.push(payload), blocked.opened));
    await until(() => started.length === 4).finally(() => sleep(50));
    const { inFlight } = await group(fixture);
    blocked.open();
    assert.deepEqual([started.join(""), inFlight], ["abcd", 4]);
    assert.equal((await draining).handled, 12);
  });

  test("gives back what it leased ahead when its handlers slow down", async (fixture) => {
    await fill(fixture, 400);
    const blocked = gate();
    let started = 0;
    const draining = fixture.client.consumer("t", V1, { group: "g", concurrency: 2, limits: { inFlight: 1000 } })
      .drain(() => ++started > 100 && blocked.opened);
    await until(async () => started === 102 && (await group(fixture)).inFlight === 2).finally(blocked.open);
    assert.equal((await draining).handled, 400);
  });

  test("uses the room of a finished message while the rest of its lease runs", async (fixture) => {
    await fill(fixture, 6);
    const blocked = gate();
    let [running, most] = [0, 0];
    const { handled } = await fixture.client.consumer("t", V1, { ...RESIDENT, limits: { inFlight: 2 } })
      .drain(async ({ payload }) => {
        most = Math.max(most, ++running);
        if (payload === 5) blocked.open();
        await (payload === 0 ? blocked.opened : sleep(1));
        running--;
      });
    assert.deepEqual([handled, most], [6, 2]);
  });

  const runners: Record<string, [Partial<ConsumerOptions>, Handler]> = {
    each: [{}, () => {}],
    batch: [{}, { batch() {} }],
    transactional: [{ transactional: true }, () => {}],
  };
  test("drains as far as its rate allows, and says when to come back", async (fixture) => {
    await setClock(fixture, "2030-01-01T00:00:00Z");
    await fill(fixture, 50);
    for (const [group, [options, handler]] of Object.entries(runners)) {
      const limits = { rate: { max: 20, per: "1h" }, inFlight: 7 } as const;
      assert.deepEqual(
        await fixture.client.consumer("t", V1, { group, limits, ...options }).drain(handler),
        { handled: 20, failed: 0, more: false, nextDueAt: new Date("2030-01-01T01:00:00Z") },
      );
    }
  });

  test("sleeps through producers' notifications, and wakes when its limits change", async (fixture) => {
    await fill(fixture, 2);
    const { client, claims } = counted(fixture);
    const consumer = client.consumer("t", V1, { ...RESIDENT, limits: { rate: { max: 1, per: "1h" } } });
    let handled = 0;
    void consumer.consume(() => handled++);
    await until(() => handled === 1);
    const before = claims();
    const pulling = consumer.pull({ max: 1, wait: "1m" });
    for (const _ of range(15)) await fixture.client.producer("t", V1).produce(0).then(() => sleep(5));
    assert.ok(claims() - before <= 2, `${claims() - before} claims`);
    await fixture.client.groups.limit("t", "g", { rate: { max: 17, per: "1h" } });
    await until(() => handled >= 16, 20_000);
    await client.close();
    await pulling;
  });

  test("claims seldom while a tenant at its limit floods, and still serves the others", async (fixture) => {
    await fill(fixture, 0);
    const { client, claims } = counted(fixture);
    const producer = fixture.client.producer("t", V1);
    const seen: unknown[] = [];
    void client.consumer("t", V1, { ...RESIDENT, limits: { tenant: { rate: { max: 1, per: "1h" } } } })
      .consume(({ tenant }) => seen.push(tenant));
    await producer.produceBatch(range(2).map((payload) => ({ payload, tenant: "flood" })));
    await until(() => seen.length === 1);
    const [before, since] = [claims(), performance.now()];
    for (const _ of range(20)) await producer.produce(0, { tenant: "flood" }).then(() => sleep(5));
    assert.ok(claims() - before <= 4 + (performance.now() - since) / 500, `${claims() - before} claims`);
    await producer.produce(0, { tenant: "polite" });
    await until(() => seen.includes("polite"), 20_000);
  });

  test("that waits in pull gets the room that another's settle frees", async (fixture) => {
    await fill(fixture, 2);
    const { client, claims } = counted(fixture);
    const consumer = client.consumer("t", V1, { ...RESIDENT, limits: { inFlight: 1 } });
    const { lease } = await consumer.pull();
    const before = claims();
    const pulling = consumer.pull({ wait: "25s" });
    await until(() => claims() >= before + 2);
    const since = performance.now();
    await consumer.settle(lease!, { done: [1] });
    assert.equal((await pulling).messages[0].id, 2);
    assert.ok(performance.now() - since < 20_000, "It was not woken");
  });

  if (!backend.server) return;
  test("that is transactional leases nothing while the pool has no connection for it", async (fixture) => {
    const { client } = fixture;
    await fill(fixture, 30);
    const blocked = gate();
    const options = { group: "g", transactional: true, batchSize: 1, limits: { inFlight: 100 } };
    let started = 0;
    const drains = range(2).map(() => client.consumer("t", V1, options).drain(() => (started++, blocked.opened)));
    await until(() => started > 1).then(() => sleep(300));
    const { inFlight } = await group(fixture);
    await until(() => started >= inFlight - 1, 10_000).finally(blocked.open);
    assert.equal((await Promise.all(drains)).reduce((sum, { handled }) => sum + handled, 0), 30);
  });
});

onEach('a consumer with onDead "hold"', (test) => {
  const Text = defineMessage({ version: 1, schema: v.string() });

  test("starts nothing of a key after its dead letter, and then goes on in order", async (fixture) => {
    const { client } = fixture;
    await fill(fixture, 0);
    const messages = [["a", "a1"], ["a", "throws"], ["a", "a3"], ["b", "b1"], ["b", 7], ["b", 8], ["b", "b4"], [
      "c",
      "c1",
    ]];
    await client.producer("t", V1).produceBatch(messages.map(([key, payload]) => ({ key: `${key}`, payload })));

    for (const group of ["each", "transactional", "pull"]) {
      const options = { group, onDead: "hold", transactional: group === "transactional" } as const;
      const consumer = client.consumer("t", Text, options);
      const seen: string[] = [];
      const run = async () => {
        if (group !== "pull") {
          return void await consumer.drain(({ payload }) => {
            if (payload === "throws") throw new PermanentError("no");
            seen.push(payload);
          });
        }
        for (let pulled; (pulled = await consumer.pull()).lease;) {
          const failed = pulled.messages.filter(({ payload }) => payload === "throws");
          const done = pulled.messages.filter(({ key, id }) =>
            !failed.some((dead) => dead.key === key && dead.id <= id)
          );
          seen.push(...done.map(({ payload }) => payload));
          await consumer.settle(pulled.lease, {
            done: done.map(({ id }) => id),
            failed: failed.map(({ id }) => ({ id, error: "no", permanent: true })),
          });
        }
      };
      await run();
      assert.deepEqual(seen.splice(0).sort(), ["a1", "b1", "c1"], group);
      const { heldKeys, dead, waitingFor } = (await client.groups.list("t")).find(({ name }) => name === group)!;
      assert.deepEqual([heldKeys, dead, waitingFor], [2, 2, ["heldKey"]]);
      for (const next of ["a3", "b4"]) {
        await client.deadLetters.discard("t", group, { all: true });
        await run();
        assert.deepEqual(seen.splice(0), [next], group);
      }
    }
  });
});

onEach("a group that waits", (test) => {
  test("says why in its list, its metrics and its warnings", async (fixture) => {
    const { client } = fixture;
    await client.topics.register("t", { retention: "1m" });
    await client.producer("t", V1).produceBatch([..."aab"].map((tenant) => ({ tenant, key: tenant, payload: 0 })));
    const rate = { max: 1, per: "1h" } as const;
    await client.consumer("t", V1, { group: "rate", limits: { rate } }).drain(() => {});
    await client.consumer("t", V1, { group: "spent", limits: { rate: { ...rate, max: 3 } } }).drain(() => {});
    await client.consumer("t", V1, { group: "tenant", limits: { tenant: { rate } } }).drain(() => {});
    await client.consumer("t", V1, { group: "flight", limits: { inFlight: 1 } }).pull();
    await client.consumer("t", V1, { group: "held", onDead: "hold" }).drain(() =>
      Promise.reject(new PermanentError("no"))
    );

    assert.deepEqual(
      (await client.groups.list("t")).map((group) => `${group.name}: ${group.waitingFor} ${group.limitedTenants}`),
      ["flight: inFlight 0", "held: heldKey 0", "rate: rate 0", "spent:  0", "tenant: tenant 1"],
    );
    const text = await client.metrics.prometheus();
    assert.match(text, /^pgtopic_group_waiting{topic="t",group="rate",reason="rate"} 1$/m);
    assert.match(text, /^pgtopic_group_waiting{topic="t",group="rate",reason="tenant"} 0$/m);
    assert.match(text, /^pgtopic_group_held_keys{topic="t",group="held"} 2$/m);

    await fixture.advance(61_000);
    const { warnings } = await client.topics.health("t");
    assert.deepEqual(warnings.filter(({ code }) => /LIMIT|HELD/.test(code)).map(({ message }) => message), [
      'Group "flight" waits for its limit of 1 in flight',
      'Group "held" has 2 keys held by a dead letter, and delivers no later message of such a key',
      'Group "rate" waits for its rate of 1 per 1h',
      `Group "tenant" has 1 tenant ("a") waiting for a tenant's rate of 1 per 1h`,
    ]);
    assert.match(
      warnings.find(({ code, group }) => code === "RETENTION_PINNED" && group === "rate")!.hint,
      /^Raise its/,
    );
  });
});
