// An urgent message behind a backlog, and a fresh one behind expired ones.

import { setTimeout as sleep } from "node:timers/promises";
import { payload } from "../payload.mjs";
import { openRig } from "../rig.mjs";

const PULL = 10;

/** Each round produces a message behind the backlog, and times a pull. */
export async function urgent(trial) {
  const { count, rounds, limits, priority } = trial.params;
  const rig = await openRig(trial);
  const queue = await rig.queue({ consumer: { limits } });
  const [consumer] = queue.consumers;
  await rig.produce(queue, count);
  await rig.analyze();
  await rig.quiesce();

  const times = [];
  let overtaken = 0;
  for (let round = 0; round < rounds; round++) {
    const [{ id }] = await queue.produceBatch([{ payload: payload(count + round), priority }]);
    const start = performance.now();
    const { lease, messages } = await consumer.pull({ max: PULL });
    times.push(performance.now() - start);
    if (messages[0].id !== id) overtaken++;
    await consumer.settle(lease, { done: messages.map((message) => message.id) });
  }
  return { overtaken, claim: times.sort((a, b) => a - b)[rounds >> 1] };
}

/** From the consumer's start until the fresh message runs. */
export async function expired(trial) {
  const { count, priority } = trial.params;
  const rig = await openRig(trial);
  const queue = await rig.queue({ consumer: { limits: { rate: { max: 10, per: "1s" } } } });
  await rig.produce(queue, count, () => ({ expiresIn: 1, priority }));
  await queue.produceBatch([{ payload: payload(0), priority }]);
  await rig.analyze();
  await rig.quiesce();
  await sleep(2);

  let stop;
  const arrival = await rig.time("arrival", () => new Promise((resolve) => stop = queue.consume([() => resolve()])));
  await stop();
  const [group] = await rig.contender.client.groups.list(queue.name);
  if (group.expired !== count) throw new Error(`${group.expired} messages expired, of ${count}`);
  return { arrival };
}
