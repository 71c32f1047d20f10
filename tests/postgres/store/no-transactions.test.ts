import assert from "node:assert/strict";
import { Lifetime } from "../../../src/model/lifetime.ts";
import type { Store } from "../../../src/model/store.ts";
import { createContext } from "../../../src/client-options.ts";
import { createConsumer } from "../../../src/consume/consumer.ts";
import { checkConsumer } from "../../../src/consume/options.ts";
import { createKv } from "../../../src/produce/kv.ts";
import { createProducer } from "../../../src/produce/producer.ts";
import { RELEASE } from "../../../src/postgres/install/release.ts";
import { sqlStore } from "../../../src/postgres/store/sql-store.ts";
import { Wakeups } from "../../../src/postgres/store/wakeups.ts";
import { onEach, rejectsWith, V1 } from "../../support/fixture.ts";

/** The real store, with its transactions declared absent. */
function withoutTransactions(store: Store): Store {
  return {
    ...store,
    topic(name, accept) {
      const topic = store.topic(name, accept);
      return { ...topic, transactions: null, group: (settings) => ({ ...topic.group(settings), transactions: null }) };
    },
  };
}

onEach("a store with no transactions", (test) => {
  test("produces and consumes, and refuses by name what needs one", async ({ client, database, schema }) => {
    await client.topics.register("t", { compacted: true });
    const context = createContext(database, { schema }, RELEASE);
    const store = withoutTransactions(sqlStore(context, new Wakeups(context)));
    const host = { lifetime: new Lifetime(), maxPayloadBytes: 1000, json: JSON };
    const producer = createProducer(host, store.topic("t"), V1);
    const kv = createKv(host, store, "t", V1);
    function consumer(transactional: boolean) {
      const settings = checkConsumer(V1, { group: "g", transactional });
      const member = { store, group: store.topic("t").group(settings), topic: "t", settings, log: context.log };
      return createConsumer(member, host.lifetime, (work) => work());
    }

    await producer.produce(1, { key: "a" });
    await kv.set("b", 2);
    await rejectsWith(kv.update("a", () => 3), "INVALID_ARGUMENT", /^kv\.update needs a transaction/);
    await rejectsWith(() => consumer(true), "INVALID_ARGUMENT", /^A transactional consumer needs a transaction/);
    const inTransaction = client.transaction((tx) => producer.produce(4, { key: "a", tx }));
    await rejectsWith(inTransaction, "INVALID_ARGUMENT", /^The tx option needs a transaction/);

    const payloads: unknown[] = [];
    await consumer(false).drain(({ payload }) => payloads.push(payload));
    assert.deepEqual([payloads, await kv.get("a")], [[1, 2], 1]);
  });
});
