import { setTimeout as sleep } from "node:timers/promises";
import * as pgtopic from "#pgtopic";
import { countingStatements, Order } from "../contenders/pgtopic.mjs";
import { openRig } from "../rig.mjs";

/** The statements a second of a worker with nothing to do. A baseline that has no workers runs consumers. */
export async function idleWorker(trial) {
  const { groups, topics, durationMs } = trial.params;
  const { database } = (await openRig(trial)).contender;
  let statements = 0;
  const client = pgtopic.createClient(countingStatements(database, () => statements++));

  const members = Array.from({ length: groups }, (_, n) => ({ topic: `idle-${n % topics}`, group: `group-${n}` }));
  for (const { topic } of members) await client.topics.register(topic);
  const running = client.worker
    ? client.worker(
      members.map(({ topic, group }) =>
        client.topic(pgtopic.defineTopic(topic, { types: [Order] })).group(group, {}, () => {})
      ),
    ).run()
    : Promise.all(members.map(({ topic, group }) => client.consumer(topic, Order, { group }).consume(() => {})));

  // Groups and upkeep have work of their own as they start.
  await Promise.race([running, sleep(Math.max(durationMs / 3, 5000))]);
  statements = 0;
  await Promise.race([running, sleep(durationMs)]);
  const rate = statements / durationMs * 1000;
  await client.close();
  return { rate };
}
