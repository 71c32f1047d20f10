import assert from "node:assert/strict";
import { gate, onEach, range, sleep, until, V1 } from "../support/fixture.ts";

const MIB = 2 ** 20;

onEach("a consumer's claims", (test) => {
  test("together hold at most 32 MiB, and go on as handlers end", async ({ client }) => {
    await client.topics.register("t");
    const batch = range(1000).map(() => ({ payload: "x".repeat(7500) }));
    for (const _ of range(7)) await client.producer("t", V1).produceBatch(batch);
    const finish = gate();
    let bytes = 0;
    const draining = client.consumer("t", V1, { group: "g" })
      .drain({ batch: (messages) => (bytes += 7500 * messages.length, finish.opened) });
    try {
      await until(() => bytes > 24 * MIB);
      await sleep(2000);
      assert.ok(bytes <= 32 * MIB, `${bytes} bytes at once`);
    } finally {
      finish.open();
    }
    assert.equal((await draining).handled, 7000);
  });
});
