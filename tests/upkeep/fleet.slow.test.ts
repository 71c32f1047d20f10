import assert from "node:assert/strict";
import { createClient, PermanentError } from "pgtopic";
import { breakpoint } from "../support/breakpoint.ts";
import { uniqueSchema } from "../support/databases.ts";
import { type Fixture, gate, onEach, range, rejectsWith, until, V1, V2 } from "../support/fixture.ts";
import { DAY, HOUR, ids, runOnce, setClock, spied } from "../support/upkeep.ts";

async function expired(f: Fixture, ...topics: string[]) {
  for (const topic of topics) {
    await f.client.topics.register(topic, { retention: "1h" });
    await f.client.producer(topic, V1).produce(1);
  }
  await f.advance(HOUR);
}

async function worker({ client }: Fixture, kind: string, topic: string | null = null) {
  return (await client.upkeep.workers()).find((each) => each.kind === kind && each.topic === topic);
}

async function warnings({ client }: Fixture) {
  return (await client.topics.warnings("t")).map(({ code, group }) => group ? `${code} ${group}` : code);
}

onEach("the fleet", (test) => {
  test("a client's consumers share one loop, which ends with the last; upkeep: false starts none", async (f) => {
    await expired(f, "t");
    await f.client.topics.register("u");
    const app = f.newClient({ identity: "app" });
    const loops = async () => (await worker(f, "upkeep"))?.instances.map(({ identity }) => identity) ?? [];
    void app.consumer("u", V1, { group: "quiet", upkeep: false }).consume(() => {});
    await until(async () => (await worker(f, "consume", "u"))?.instances.length === 1);
    assert.deepEqual([await loops(), await ids(f)], [[], [1]]);

    const stops = range(2).map(() => new AbortController());
    const running = stops.map(({ signal }) => app.consumer("u", V1, { group: "g" }).consume(() => {}, { signal }));
    await until(async () => (await ids(f)).length === 0);
    for (const [index, stop] of stops.entries()) {
      assert.deepEqual(await loops(), ["app"]);
      stop.abort();
      await running[index];
    }
    assert.deepEqual(await loops(), []);
    const owners = (await app.upkeep.workers()).filter(({ topic }) => topic === "u");
    assert.deepEqual(owners.map(({ owner, group, kind }) => [owner, group, kind]), [
      ["topic", null, "expiry"],
      ["topic", null, "retention"],
      ["group", "g", "consume"],
      ["group", "quiet", "consume"],
    ]);
  });

  test("run ends with close, and says so if the schema is not migrated", async (f) => {
    const running = f.client.upkeep.run();
    await until(async () => (await worker(f, "upkeep"))?.instances.length === 1);
    await f.client.close();
    await running;
    await rejectsWith(f.client.upkeep.runOnce(), "CLIENT_CLOSED");
    const { upkeep } = createClient(f.database, { schema: uniqueSchema() });
    for (const call of [upkeep.run, upkeep.runOnce, upkeep.workers]) await rejectsWith(call(), "NOT_MIGRATED");
  });

  test("a claim keeps others away until its heartbeat stops, and its old holder then records nothing", async (f) => {
    await expired(f, "t");
    const [reached, release] = [gate(), gate()];
    const frozen = breakpoint("retention-pass", async () => {
      reached.open();
      await release.opened;
      throw new Error("woke up too late");
    });
    const first = f.newClient({ identity: "frozen" }, f.database, frozen).upkeep.runOnce();
    await reached.opened;
    try {
      await runOnce(f);
      assert.deepEqual(await ids(f), [1]);
      assert.equal((await worker(f, "retention", "t"))!.instances[0]!.identity, "frozen");
      await f.advance(31_000);
      await runOnce(f);
      assert.deepEqual(await ids(f), []);
    } finally {
      release.open();
    }
    await first;
    assert.equal((await worker(f, "retention", "t"))!.error, null);
    assert.deepEqual(await f.rows("SELECT FROM $.worker_instance"), []);
  });

  test("a chore that fails stops no other, shows in the listing, is logged once, and recovers", async (f) => {
    await expired(f, "t", "u");
    await f.run("ALTER TABLE $.delivery_1 RENAME TO away");
    await f.client.upkeep.runOnce();
    const { ran } = await f.client.upkeep.runOnce();
    assert.deepEqual(ran.filter(({ error }) => error).map(({ kind, topic }) => [kind, topic]), [["retention", "t"]]);
    assert.deepEqual(await f.client.topics.read("u"), []);
    const { error, failures } = (await worker(f, "retention", "t"))!;
    assert.match(error!, /delivery_1/);
    assert.deepEqual([failures, f.logs.length], [2, 1]);

    await f.run("ALTER TABLE $.away RENAME TO delivery_1");
    assert.deepEqual(await warnings(f), ["UPKEEP_FAILING"]);
    assert.equal((await f.client.metrics.get()).upkeep!.failing, 1);
    await runOnce(f);
    assert.deepEqual([await ids(f), await warnings(f)], [[], []]);
  });

  test("an idle runOnce takes two statements at most, whatever the number of topics", async (f) => {
    await expired(f, "t", "u", "v");
    await setClock(f, "2040-01-01");
    const { database, statements } = spied(f.database);
    const client = f.newClient({}, database);
    await runOnce({ client });
    await runOnce({ client });
    statements.length = 0;
    const { ran, more } = await client.upkeep.runOnce();
    assert.deepEqual([ran, more], [[], false]);
    assert.ok(statements.length <= 2, statements.join("\n\n"));
  });
});

onEach("health warnings", (test) => {
  test("name a group that pins retention, has dead letters, skips a version or waits to be declared", async (f) => {
    const { client } = f;
    await client.topics.register("t", { retention: "1h" });
    await client.producer("t", V1).produceBatch([{ payload: 1 }, { payload: 2 }]);
    await client.consumer("t", V1, { group: "slow" }).drain(() => {}, { max: 1 });
    await client.consumer("t", V1, { group: "picky", bindings: ["x"] }).drain(() => {});
    assert.deepEqual(await warnings(f), []);

    await client.consumer("t", [V1, V2], { group: "failing" }).drain(() => Promise.reject(new PermanentError("no")));
    await f.advance(HOUR);
    await runOnce(f);
    await client.producer("t", V2).produce(3);
    assert.deepEqual(await warnings(f), ["DEAD_LETTERS failing", "RETENTION_PINNED slow", "VERSION_SKIPPED slow"]);
    assert.deepEqual((await client.topics.health("t")).warnings, await client.topics.warnings("t"));

    await client.consumer("t", V1, { group: "slow" }).pull();
    void client.consumer("t", [V1, V2], { group: "slow", upkeep: false }).consume(() => {});
    await until(async () => (await warnings(f)).includes("DECLARATION_WAITING slow"));
  });

  test("say that upkeep is not running only when it has work", async (f) => {
    await f.client.topics.register("t");
    await f.advance(DAY);
    assert.deepEqual(await warnings(f), []);
    await f.client.producer("t", V1).produce(1);
    await f.advance(DAY);
    assert.deepEqual(await warnings(f), ["UPKEEP_NOT_RUNNING"]);
    await runOnce(f);
    assert.deepEqual(await warnings(f), []);
  });

  test("tell two applications that fight over a topic from one that rolls back", async (f) => {
    const declare = (identity: string, retention: string) =>
      f.newClient({ identity }).topics.register("t", { retention });
    for (const retention of ["1d", "2d", "1d"]) await declare("shop", retention);
    await declare("billing", "9d");
    assert.deepEqual(await warnings(f), []);
    await declare("shop", "1d");
    const [warning] = await f.client.topics.warnings("t");
    assert.equal(warning!.code, "CONFIG_CONFLICT");
    assert.match(warning!.message, /"billing" and "shop"/);
    await f.advance(DAY);
    assert.deepEqual(await warnings(f), []);
  });
});

onEach("metrics", (test) => {
  test("give each group's figures, as data and as Prometheus text", async (f) => {
    const name = 'a "b" \\c';
    await setClock(f, "2031-01-01T00:00Z");
    await f.client.topics.register(name);
    await f.client.topics.register("empty");
    const producer = f.client.producer(name, V1);
    await producer.produceBatch([{ payload: "dead" }, { payload: "delayed", delay: "1d" }]);
    await f.client.producer(name, V2).produce("skipped");
    await setClock(f, "2031-01-01T00:01Z");
    await producer.produceBatch([{ payload: "retrying" }, { payload: "done" }]);
    const consumer = f.client.consumer(name, V1, { group: "g", retry: { backoff: "1h" } });
    await consumer.drain(({ payload }) => {
      if (payload !== "done") throw payload === "dead" ? new PermanentError("no") : new Error("not yet");
    });
    await producer.produceBatch([{ payload: "leased" }, { payload: "unread" }]);
    await consumer.pull({ max: 1 });
    await setClock(f, "2031-01-01T00:01:12.5Z");

    const [topic, empty] = (await f.client.metrics.get()).topics;
    const { lag, oldestUnsettledAge, retrying, dead, skipped, inFlight } = topic!.groups[0]!;
    assert.deepEqual([lag, oldestUnsettledAge, retrying, dead, skipped, inFlight], [3, 12_500, 1, 1, 1, 1]);
    assert.deepEqual([topic!.firstId, topic!.lastId, empty!.lastId], [1, 7, null]);
    assert.ok(topic!.bytes > empty!.bytes);

    const lines = (await f.client.metrics.prometheus()).split("\n");
    const labels = String.raw`{topic="a \"b\" \\c",group="g"}`;
    const expected = [
      `pgtopic_group_lag${labels} 3`,
      `pgtopic_group_oldest_unsettled_age_seconds${labels} 12.5`,
      "# TYPE pgtopic_group_skipped_total counter",
      "pgtopic_upkeep_last_run_age_seconds +Inf",
    ];
    assert.deepEqual(expected.filter((line) => !lines.includes(line)), []);
    assert.doesNotMatch(await f.client.metrics.prometheus({ topics: ["empty", "none"] }), /group|upkeep/);
  });

  test("a scrape reads a few rows of a long log", async (f) => {
    await f.client.topics.register("t");
    await f.client.producer("t", V1).produceBatch(range(5000).map((payload) => ({ payload })));
    await f.client.consumer("t", V1, { group: "g" }).pull({ max: 10 });
    const read = await f.database.transaction(async (tx) => {
      async function rowsRead() {
        const { rows } = await tx.query<{ n: string }>(
          `SELECT sum(pg_stat_get_xact_tuples_returned(oid))::text AS n FROM pg_class
           WHERE relnamespace = '${f.schema}'::regnamespace AND relname LIKE 'message_log_1_p%'`,
        );
        return Number(rows[0]!.n);
      }
      const before = await rowsRead();
      const { topics } = await f.newClient({}, { ...f.database, query: tx.query }).metrics.get();
      assert.equal(topics[0]!.groups[0]!.lag, 5000);
      return await rowsRead() - before;
    });
    assert.ok(read > 0 && read < 50, `${read} rows`);
  });
});
