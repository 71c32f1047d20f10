// What a deployment needs to run for years. FULL_SIZE=1 runs these at full size, and prints their figures.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import process from "node:process";
import { createInterface } from "node:readline";
import { type Client, createClient } from "pgtopic";
import { serverUrl } from "../support/databases.ts";
import { type Fixture, onEach, onServer, range, rejectsWith, sleep, until, V1 } from "../support/fixture.ts";
import { HOUR, ids, partitions, runOnce, setClock } from "../support/upkeep.ts";

const FULL = Boolean(process.env.FULL_SIZE);
const report = (text: string) => FULL && console.log(text);

function start({ schema }: Fixture, role: string) {
  const runtime = "Deno" in globalThis ? ["run", "--allow-all", "--no-check"] : ["--import=tsx"];
  const child = spawn(process.execPath, [...runtime, "tests/upkeep/upkeep-process.ts", serverUrl!, schema, role], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  const lines = createInterface(child.stdout);
  const exit = once(child, "close").then(([code, signal]) => signal ?? code);
  return {
    stop: () => (child.stdin.end(), exit),
    async ask(): Promise<{ statements: number; atMs: number }> {
      child.stdin.write("\n");
      return JSON.parse((await once(lines, "line"))[0]);
    },
  };
}

onServer("unattended", (test) => {
  test("under steady traffic the size on disk levels off, and a lagging group loses nothing", async (f) => {
    const [rounds, perRound] = FULL ? [100, 5000] : [20, 200];
    await f.client.topics.register("t", { retention: "2h", partitionSize: perRound / 2 });
    const producer = f.client.producer("t", V1);
    const [byFast, bySlow] = [new Set<number>(), new Set<number>()];
    // This consumer's upkeep loop competes with each round's runOnce.
    void f.newClient().consumer("t", V1, { group: "fast" }).consume(({ id }) => byFast.add(id));
    const slow = f.client.consumer("t", V1, { group: "slow", retry: { backoff: "30m" } });
    const drain = (max?: number) =>
      slow.drain(({ id, attempt }) => {
        if (id % 97 === 0 && attempt === 1) throw new Error("not yet");
        bySlow.add(id);
      }, { max });
    await drain();
    await until(async () => (await f.client.groups.list("t")).length === 2);

    const sizes: number[] = [];
    for (const round of range(rounds, 1)) {
      const batch = range(perRound).map(() => ({ payload: "x".repeat(200) }));
      // The slow group stays four hours behind, which is twice the retention.
      const behind = (round - 4) * perRound - bySlow.size;
      await Promise.all([producer.produceBatch(batch), runOnce(f), behind > 0 && drain(behind)]);
      await until(() => byFast.size === round * perRound);
      await f.advance(HOUR);
      sizes.push((await f.client.metrics.get()).topics[0]!.bytes);
    }
    await drain();
    await f.advance(HOUR);
    await drain();
    assert.equal(bySlow.size, rounds * perRound);

    const [second, , last] = range(3, 1).map((quarter) =>
      sizes.slice(quarter * rounds / 4, (quarter + 1) * rounds / 4)
    );
    const median = (values: number[]) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)]!;
    report(`MB on disk: ${sizes.filter((_, index) => index % 10 === 9).map((size) => (size / 1e6).toFixed(1))}`);
    assert.ok(median(last!) < 1.4 * median(second!), `sizes: ${sizes}`);
  });

  test("twelve reminders among 120,000 expired messages hold under 2 MB", async (f) => {
    await f.client.topics.register("t", { retention: "1s", partitionSize: 10_000 });
    const payload = "x".repeat(200);
    for (const _ of range(12)) {
      await f.client.producer("t", V1).produceBatch(
        range(10_000).map((n) => ({ payload, delay: n === 77 ? "90d" : undefined })),
      );
      await f.advance(1000);
      await runOnce(f);
    }
    const [{ bytes, partitions }] = (await f.client.metrics.get()).topics;
    assert.deepEqual([(await ids(f)).length, partitions], [12, 2]);
    assert.ok(bytes < 2_000_000, `${bytes} bytes`);
  });

  test("idle topics cost each of three processes less than five statements a second", async (f) => {
    const [topics, seconds] = FULL ? [500, 60] : [12, 2];
    for (const index of range(topics)) {
      await f.client.topics.register(`t${index}`, { retention: ["1s", "7d", null][index % 3] });
    }
    for (const index of range(topics)) await f.client.consumer(`t${index}`, V1, { group: "g" }).drain(() => {});
    const processes = range(3).map(() => start(f, "resident"));
    try {
      const loops = async () => (await f.client.upkeep.workers()).find(({ kind }) => kind === "upkeep")?.instances;
      await until(async () => (await loops())?.length === 3);
      await until(async () =>
        (await f.rows("SELECT FROM $.worker WHERE group_id IS NULL AND due_at = '-infinity'")).length <= 3
      );
      const before = await Promise.all(processes.map(({ ask }) => ask()));
      await sleep(seconds * 1000);
      const rates = (await Promise.all(processes.map(({ ask }) => ask()))).map(({ statements, atMs }, index) =>
        1000 * (statements - before[index]!.statements) / (atMs - before[index]!.atMs)
      );
      report(`statements a second: ${rates.map((rate) => rate.toFixed(2))}`);
      assert.ok(rates.every((rate) => rate < 5) && rates.some((rate) => rate > 0), `rates: ${rates}`);
    } finally {
      assert.deepEqual(await Promise.all(processes.map(({ stop }) => stop())), [0, 0, 0]);
      // The schema could not be dropped with so many tables in it: the server would run out of locks.
      if (FULL) { for (const index of range(topics)) await f.client.topics.destroy(`t${index}`); }
    }
  });

  test("a destroy that is killed half-way is finished by upkeep, or by the next destroy", async (f) => {
    const count = FULL ? 2500 : 110;
    for (const finish of [() => runOnce(f), () => f.client.topics.destroy("t")]) {
      const { id } = await f.client.topics.register("t", { partitionSize: 1 });
      const producer = f.client.producer("t", V1);
      for (const _ of range(count / 10)) await producer.produceBatch(range(10).map((payload) => ({ payload })));
      const tables = async () =>
        (await f.rows(`SELECT FROM pg_tables WHERE schemaname = '${f.schema}' AND tablename ~ '_${id}(_p[0-9]+)?$'`))
          .length;

      assert.equal(await start(f, String(Math.ceil(count / 100))).stop(), "SIGKILL");
      const left = await tables();
      assert.ok(left > count / 3 && left < count, `${left} tables`);
      await rejectsWith(producer.produce(1), "TOPIC_NOT_FOUND");
      await finish();
      assert.deepEqual([await tables(), await f.rows("SELECT FROM $.topic")], [0, []]);
    }
  });

  if (FULL) {
    test("retention drops 2,500 partitions on default server settings", async (f) => {
      await f.client.topics.register("t", { partitionSize: 1, retention: "1h" });
      const producer = f.client.producer("t", V1);
      for (const _ of range(25)) await producer.produceBatch(range(100).map((payload) => ({ payload })));
      await f.advance(HOUR);
      await runOnce(f);
      assert.deepEqual([await ids(f), await partitions(f)], [[], [2499, 2500]]);
    });
  }
});

onEach("with no resident process", (test) => {
  test("produce, drain and runOnce, each on a new client, cross partitions, gaps, retries and ticks", async (f) => {
    const hours = FULL ? 200 : 8;
    async function request<Result>(work: (client: Client) => Promise<Result>) {
      // It is not closed: a host may freeze it as soon as the call has returned.
      return await work(createClient(f.database, { schema: f.schema, logger: {} }));
    }
    const at = (hour: number) => setClock(f, new Date(Date.UTC(2031, 0, 1, hour)).toISOString());
    await at(0);
    await f.client.topics.register("t", { retention: "2h", partitionSize: 4 });
    await f.client.schedules.register("s", { cron: "@hourly", topic: "t", type: V1, payload: "tick" });

    const handled: unknown[] = [];
    const drain = () =>
      request((client) =>
        client.consumer("t", V1, { group: "g", retry: { backoff: "30m" } }).drain(({ payload, attempt }) => {
          if (payload === "flaky" && attempt < 3) throw new Error("not yet");
          handled.push(payload);
        })
      );
    for (const hour of range(hours, 1)) {
      await at(hour);
      await request((client) => client.producer("t", V1).produce("flaky"));
      const undone = request((client) =>
        client.transaction(async (tx) => {
          await client.producer("t", V1).produce("undone", { tx });
          throw new Error("roll back");
        })
      );
      await assert.rejects(undone, /roll back/);
      await request((client) => client.producer("t", V1).produce("plain"));
      await request((client) => runOnce({ client }));
      await drain();
      assert.ok((await partitions(f)).length <= 5);
    }
    for (const hour of [1, 2]) await at(hours + hour).then(drain);
    assert.deepEqual(handled.toSorted(), ["flaky", "plain", "tick"].flatMap((payload) => Array(hours).fill(payload)));
  });
});
