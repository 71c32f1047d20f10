// Erasing one key of a large topic, beside traffic.

import { Order } from "../contenders/pgtopic.mjs";
import { payload } from "../payload.mjs";
import { openRig } from "../rig.mjs";

export async function oneKey(trial) {
  const { count, erased, topic } = trial.params;
  const rig = await openRig(trial);
  const { client } = rig.contender;
  const queue = await rig.queue({ topic, groups: 0 });
  const every = Math.floor(count / erased);
  await rig.produce(
    queue,
    count,
    (n) => ({ key: n % every === 0 && n < every * erased ? "erased" : `key-${n % 100_000}` }),
  );
  await rig.analyze();
  await rig.quiesce();

  const producer = client.producer(queue.name, Order);
  const consumer = client.consumer(queue.name, Order, { group: "group", start: "latest" });
  let wait = 0;
  async function timed(call) {
    const start = performance.now();
    const result = await call();
    wait = Math.max(wait, performance.now() - start);
    return result;
  }
  async function round() {
    const { id } = await timed(() => producer.produce(payload(0), { key: "traffic" }));
    const { lease } = await timed(() => consumer.pull());
    await timed(() => consumer.settle(lease, { done: [id] }));
  }
  await consumer.pull();
  for (let left = 20; left > 0; left--) await round();

  wait = 0;
  let isErasing = true;
  async function traffic() {
    while (isErasing) await round();
  }
  const [erase] = await Promise.all([
    rig.time("erase", async () => {
      const found = await client.topics.erase(queue.name, { key: "erased" }).finally(() => isErasing = false);
      if (found !== erased) throw new Error(`${found} messages were erased, of ${erased}`);
    }),
    traffic(),
  ]);
  return { erase, wait };
}
