import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { defineMessage } from "pgtopic";
import { scenarios } from "../../playground/scenarios.ts";
import type { Stage } from "../../playground/stage.ts";
import { skipWithoutServer } from "../support/databases.ts";
import { onPglite, onServer } from "./playing.ts";

const Note = defineMessage({ version: 1 });

async function notes({ client }: Stage) {
  await client.topics.register("notes");
  const producer = client.producer("notes", Note);
  await producer.produce(1);
  return { producer, consumer: client.consumer("notes", Note, { group: "reader" }) };
}

for (const [name, play, skip] of [["PGlite", onPglite, false], ["a server", onServer, skipWithoutServer]] as const) {
  describe(`concurrent transactions, on ${name}`, { skip }, () => {
    it("a second update of a row waits for the first, and then sees it", async () => {
      const { failures, checks } = await play(async ({ connect, openTransaction, sql, schema, check }) => {
        await sql(`CREATE TABLE ${schema}.counter AS SELECT 1 AS n`);
        const first = await openTransaction((tx) => tx.query(`UPDATE ${schema}.counter SET n = n + 1`));
        const second = connect("second").query(`UPDATE ${schema}.counter SET n = n * 10`);
        check("Meanwhile", await sql(`TABLE ${schema}.counter`), [{ n: 1 }]);
        await first.commit();
        await second;
        check("Afterwards", await sql(`TABLE ${schema}.counter`), [{ n: 20 }]);
      });
      assert.deepEqual([failures, checks], [[], 2]);
    });

    it("a transaction in which a statement failed does not commit", async () => {
      const { failures } = await play(async ({ connect, sql, schema, check }) => {
        await sql(`CREATE TABLE ${schema}.item (n int)`);
        const outcome = await connect("one").transaction(async (tx) => {
          await tx.query(`INSERT INTO ${schema}.item VALUES (1)`);
          await tx.query("SELECT 1 / 0").catch(() => {});
        }).then(() => "committed", () => "failed");
        check("Rolled back", [outcome, await sql(`TABLE ${schema}.item`)], ["failed", []]);
      });
      assert.deepEqual(failures, []);
    });

    it("those that are open, paused or waiting when a scenario fails are rolled back", async () => {
      const { failures } = await play(async (stage) => {
        const { connect, newClient, openTransaction, until, locks } = stage;
        const { producer } = await notes(stage);
        await openTransaction((tx) => producer.produce(2, { tx }));
        const first = connect("first");
        const paused = first.pauseAtNextLock();
        newClient({}, first).topics.rename("notes", "memos");
        await paused;
        newClient({}, connect("second")).topics.rename("memos", "notes");
        await until(async () => (await locks()).length === 2);
        throw new Error("Enough");
      });
      assert.match(failures.join("\n"), /^error Error: Enough/);
      assert.equal(failures.length, 1);
    });
  });
}

describe("on PGlite", () => {
  for (const number of ["03", "07"]) {
    it(`scenario ${number} runs whole`, async () => {
      assert.deepEqual(await onPglite(scenarios.get(number)!.default), { status: "passed", checks: 6, failures: [] });
    });
  }

  const mistakes: Record<string, [(stage: Stage) => Promise<unknown>, RegExp]> = {
    "a wrong value": [({ check }) => Promise.resolve(check("sum", 1 + 1, 3)), /sum false 2 3/],
    "a missing refusal": [({ client, refused }) => refused("it", client.topics.list(), "TOPIC_NOT_FOUND"), /no error/],
    "an exception": [({ client }) => client.topics.destroy("absent"), /TOPIC_NOT_FOUND/],
    "a check of promises": [
      ({ check }) => Promise.resolve(check("same", [Promise.resolve(1)], [Promise.resolve(2)])),
      /add await/,
    ],
    "a check of two Responses": [
      ({ check }) => Promise.resolve(check("same", new Response("a"), new Response("b"))),
      /Response #1, equal only to itself.*Response #2/,
    ],
    "a call that is never awaited": [async ({ client }) => {
      client.topics.register("notes");
      await client.topics.register("memos");
    }, /register\(\) was never awaited/],
    "a helper that is never awaited": [(stage) => Promise.resolve(void notes(stage).catch(() => {})), /still running/],
    "a typo in a handler": [
      async (stage) => await (await notes(stage)).consumer.drain((message) => message.paylod.id),
      /attempt at #1 failed with TypeError/,
    ],
    "a produce without tx in a transaction": [async (stage) => {
      const { producer } = await notes(stage);
      await stage.client.transaction(() => producer.produce(2));
    }, /open and idle.*\{ tx \}/],
    "a wait for an open transaction's lock": [async ({ openTransaction, sql }) => {
      await openTransaction((tx) => tx.query("SELECT pg_advisory_xact_lock(1)"));
      await sql("SELECT pg_advisory_xact_lock(1)");
    }, /needs a lock that an open transaction holds/],
    "an interleaved transaction that would draw another id": [async (stage) => {
      const { producer } = await notes(stage);
      await stage.connect("one").transaction(async (tx) => {
        await producer.produce(2, { tx });
        await producer.produce(3, { tx });
      });
    }, /an earlier result has changed/],
  };
  for (const [mistake, [body, reason]] of Object.entries(mistakes)) {
    it(`${mistake} fails the scenario, with the reason`, async () => {
      const { status, failures } = await onPglite(body);
      assert.equal(status, "failed");
      assert.match(failures[0], reason);
    });
  }

  it("a consumer may be left running", async () => {
    const { failures } = await onPglite(async (stage) => {
      let handled = false;
      (await notes(stage)).consumer.consume(() => handled = true);
      await stage.until(() => handled);
    });
    assert.deepEqual(failures, []);
  });
});
