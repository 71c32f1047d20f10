import assert from "node:assert/strict";
import { type Fixture, onServer, range, V1 } from "../../support/fixture.ts";
import { processesOn, running, settled } from "./spawn.ts";

const COUNT = 10_000;

/** Three consumers in one role, of which one is killed. It starts first, and dies soon after the others join. */
async function runWithFaults(fixture: Fixture, role: string, messages: { key: string; payload: unknown }[]) {
  const { client } = fixture;
  await client.topics.register("t", { partitionSize: 4000 });
  const { start, ledger } = processesOn(fixture.schema);
  const producer = client.producer("t", V1);
  const doomed = start(role, "doomed", { dieAfter: 1000 });
  await producer.produceBatch(messages.slice(0, 900));
  await settled(fixture);
  const survivors = ["c1", "c2"].map((name) => start(role, name));
  await running(fixture, 3);
  for (let from = 900; from < messages.length; from += 500) {
    await producer.produceBatch(messages.slice(from, from + 500));
  }
  await settled(fixture);
  await Promise.all([doomed.killed(), ...survivors.map(({ stop }) => stop())]);
  assert.equal((await client.groups.list("t"))[0].dead, 0);
  return ledger();
}

onServer("through failures and a killed consumer", (test) => {
  for (const keys of [1, 50, 1000]) {
    test(`${COUNT} messages over ${keys} keys run in order, one of a key at a time`, async (fixture) => {
      const messages = range(COUNT).map((n) => ({ key: `k${(Math.imul(n, 40_503) >>> 4) % keys}`, payload: 0 }));
      const events = await runWithFaults(fixture, "ordered", messages);

      const previous = new Map<number, number | undefined>();
      const lastOfKey = new Map<string, number>();
      messages.forEach((
        { key },
        index,
      ) => (previous.set(index + 1, lastOfKey.get(key)), lastOfKey.set(key, index + 1)));
      const diedAt = events.findLastIndex(([name]) => name === "doomed");
      const doneBy = new Map<number | undefined, string>([[undefined, ""]]);
      const runningIn = new Map<string, string>();

      events.forEach(([name, event, key, text], index) => {
        const id = Number(text);
        if (event === "start") {
          const other = runningIn.get(key);
          assert.ok(!other || (other === "doomed" && index > diedAt), `two handlers of ${key} at once, at id ${id}`);
          assert.ok(doneBy.has(previous.get(id)), `id ${id} started before the one ahead of it was done`);
          assert.ok(!doneBy.has(id) || (doneBy.get(id) === "doomed" && index > diedAt), `id ${id} ran again`);
          runningIn.set(key, name);
        } else {
          runningIn.delete(key);
          if (event === "done") doneBy.set(id, name);
        }
      });
      assert.equal(doneBy.size - 1, COUNT);
      assert.ok(events.filter(([, event]) => event === "fail").length > 0.048 * COUNT);
    });
  }

  test("a projection of bank transfers ends with exactly the right balances", async (fixture) => {
    await fixture.run("CREATE TABLE $.entry (account integer, cents integer)");
    const balances = Array(50).fill(0);
    const transfers = range(6000).map((n) => {
      const payload = { from: n % 50, to: (n * 7 + 3) % 50, cents: 1 + n % 997 };
      balances[payload.from] -= payload.cents;
      balances[payload.to] += payload.cents;
      return { key: `account ${payload.from}`, payload };
    });
    await runWithFaults(fixture, "bank", transfers);
    const sums = await fixture.rows("SELECT sum(cents) FROM $.entry GROUP BY account ORDER BY account");
    assert.deepEqual(sums.map(({ sum }) => sum), balances);
    assert.deepEqual(await fixture.rows("SELECT count(*) FROM $.entry"), [{ count: 2 * transfers.length }]);
  });
});
