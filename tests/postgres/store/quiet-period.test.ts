import assert from "node:assert/strict";
import { type Fixture, onServer, range, sleep, until, V1 } from "../../support/fixture.ts";
import { openTransaction } from "../../support/transactions.ts";

/** A consumer that only a wake-up can move, once it has gone idle. */
async function listen({ newClient, rows }: Fixture) {
  const seen: unknown[] = [];
  const consuming = newClient().consumer("t", V1, { group: "g", pollInterval: "1h", upkeep: false })
    .consume(({ payload }) => void seen.push(payload));
  consuming.catch(() => {});
  await until(async () => (await rows("TABLE $.worker_instance")).length === 1);
  return seen;
}

/** Leaves a transaction open that has produced in a quiet period, after all the others have committed. */
async function silentProducer(fixture: Fixture) {
  const producer = fixture.client.producer("t", V1);
  // The period is made to last until the producer has seen it, however slow the machine is.
  const [{ original }] = await fixture.rows("SELECT pg_get_functiondef('$.quiet_ms'::regproc) AS original");
  const open = await Promise.all(range(5).map(() => openTransaction(fixture.database)));
  const silent = open.pop()!;
  for (const { tx } of open) await producer.produce("loud", { tx });
  for (const each of open.slice(1)) await each.commit();
  await fixture.run(
    "CREATE OR REPLACE FUNCTION $.quiet_ms(p_ends_at timestamptz) RETURNS integer LANGUAGE sql AS 'SELECT 50'",
  );
  await producer.produce("silent", { tx: silent.tx });
  await fixture.database.query(original);
  await open[0].commit();
  return silent;
}

onServer("producers that leave out their notification", (test) => {
  for (const when of ["before", "after"]) {
    test(`still wake a consumer that started ${when} the quiet period, long after it has ended`, async (fixture) => {
      await fixture.client.topics.register("t");
      const early = when === "before" ? await listen(fixture) : undefined;
      const silent = await silentProducer(fixture);
      await sleep(150);
      const seen = early ?? await listen(fixture);
      await until(() => seen.length === 4);
      await sleep(300);
      await silent.commit();
      await until(() => seen.length === 5, 15_000);
    });
  }

  test("send fewer notifications than commits, and every burst is delivered", async (fixture) => {
    await fixture.client.topics.register("t");
    const seen = await listen(fixture);
    let notifications = 0;
    const unlisten = await fixture.database.listen!(`pgtopic_${fixture.schema}`, (payload) => {
      if (payload === "1") notifications++;
    });
    const producer = fixture.client.producer("t", V1);
    let sent = 0;
    // A slow machine needs more bursts before one falls into a quiet period.
    await until(async () => {
      await Promise.all(
        range(8).map(async () => {
          for (const n of range(10)) await fixture.database.transaction((tx) => producer.produce(n, { tx }));
        }),
      );
      sent += 80;
      await until(() => seen.length === sent, 15_000);
      await sleep(150);
      return notifications < sent;
    });
    await unlisten();
    assert.equal(seen.length, sent);
  });
});
