import assert from "node:assert/strict";
import type { Client, MessageOptions } from "pgtopic";
import { createRemoteClient, type RemoteProducer } from "pgtopic/remote";
import { message } from "../http/caller.ts";
import { serving } from "../http/serving.ts";
import { onServer, range, until, V1 } from "../support/fixture.ts";
import { openTransaction } from "../support/transactions.ts";

const LOCKS: Record<string, (key: string) => MessageOptions> = {
  "replace": (key) => ({ key, delay: "1h", replace: true }),
  "an idempotency key": (key) => ({ key, idempotencyKey: key }),
  "compaction": (key) => ({ key }),
};

const PRODUCERS: Record<string, (client: Client) => Pick<RemoteProducer, "produce">> = {
  "a producer": (client) => client.producer("t", V1),
  "a remote producer": (client) =>
    createRemoteClient({ url: "http://router", token: "all", fetch: serving(client).router.request }).producer("t", V1),
};

onServer("a key that an open transaction has produced", (test) => {
  for (const [lock, optionsFor] of Object.entries(LOCKS)) {
    for (const [who, producerOf] of Object.entries(PRODUCERS)) {
      test(`with ${lock} holds back only that key's calls of ${who}, in order`, async ({ client, database }) => {
        await client.topics.register("t", { compacted: lock === "compaction" });
        const open = await openTransaction(database);
        const producer = producerOf(client);
        let waiting;
        try {
          await client.producer("t", V1).produce("open", { ...optionsFor("a"), tx: open.tx });
          const before = producer.produce("before", optionsFor("b"));
          waiting = [producer.produce("a1", optionsFor("a")), producer.produce("a2", { key: "a" })];
          await Promise.all([before, ...range(5).map((n) => producer.produce(n, optionsFor(`k${n}`)))]);
          waiting.push(producer.produce("a3", { key: "a" }));
          await producer.produce("later", optionsFor("c"));
        } finally {
          await open.rollback();
        }
        await Promise.all(waiting);
        const stored = (await client.topics.read("t")).map(({ payload }) => payload);
        assert.deepEqual(stored, ["before", ...range(5), "later", "a1", "a2", "a3"]);
      });
    }
  }

  test("holds back no other request to the router", async ({ client, database, rows }) => {
    await client.topics.register("t");
    const { ok } = serving(client);
    const open = await openTransaction(database);
    const first = await client.producer("t", V1).produce("open", { idempotencyKey: "a", tx: open.tx });
    const waiting = ok("POST /topics/t/messages", message("again", { idempotencyKey: "a" }));
    const blocked = `SELECT FROM pg_stat_activity WHERE ${open.pid} = ANY (pg_blocking_pids(pid))`;
    await until(async () => (await rows(blocked)).length > 0);
    await ok("POST /topics/t/messages", message("other")).finally(open.commit);
    assert.deepEqual(await waiting, { id: first.id, duplicate: true });
  });
});
