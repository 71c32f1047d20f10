import { Order } from "../contenders/pgtopic.mjs";
import { payload } from "../payload.mjs";
import { startProxy } from "../proxy.mjs";
import { BATCH, openRig } from "../rig.mjs";
import { median } from "../statistics.mjs";
import { backlog } from "./throughput.mjs";

export async function delayedDrain(trial) {
  const { delayMs } = trial.params;
  return await backlog({ ...trial, through: delayMs && (await startProxy(trial.url, delayMs)).url });
}

export async function roundTrips(trial) {
  const proxy = await startProxy(trial.url, trial.params.delayMs);
  const rig = await openRig({ ...trial, through: proxy.url });
  const queue = await rig.queue();
  const [consumer] = queue.consumers;
  const batch = Array.from(
    { length: BATCH },
    (_, n) => ({ payload: payload(n) }),
  );
  const trips = {};

  async function counted(name, operation) {
    const before = proxy.roundTrips();
    const result = await operation();
    (trips[name] ??= []).push(proxy.roundTrips() - before);
    return result;
  }

  for (let repeat = 0; repeat < trial.params.repeats; repeat++) {
    await counted("produce", () => queue.produce(payload(0)));
    await counted("batch", () => queue.produceBatch(batch));
    await counted(
      "cold",
      () => rig.contender.client.producer(queue.name, Order).produce(payload(0)),
    );
    const { lease, messages } = await counted(
      "pull",
      () => consumer.pull({ max: BATCH + 2 }),
    );
    if (messages.length !== BATCH + 2) {
      throw new Error(`Pulled ${messages.length} of ${BATCH + 2} messages`);
    }
    await counted("extend", () => consumer.extend(lease));
    await counted(
      "settle",
      () => consumer.settle(lease, { done: messages.map(({ id }) => id) }),
    );
  }
  await rig.settledAt(queue);
  // The median leaves out a statement's first run, for which postgres.js spends a round trip on preparing it.
  return Object.fromEntries(
    Object.entries(trips).map(([name, counts]) => [name, median(counts)]),
  );
}
