// Many delayed messages, and rounds beside a snapshot. Both count pages as well as time.

import { setTimeout as sleep } from "node:timers/promises";
import postgres from "postgres";
import { createClient } from "#pgtopic";
import { connect, Order } from "../contenders/pgtopic.mjs";
import { payload } from "../payload.mjs";
import { openRig } from "../rig.mjs";

/** A client on one connection, and the shared buffers that a piece of its work touches. */
async function countingClient(trial) {
  const database = await connect({ ...trial, poolSize: 1 });
  async function pagesSoFar() {
    await database.query("SELECT pg_stat_force_next_flush()");
    const { rows } = await database.query(`SELECT sum(pg_stat_get_blocks_fetched(oid))::float8 AS pages FROM pg_class
      WHERE relnamespace = 'pgtopic'::regnamespace`);
    return rows[0].pages;
  }
  async function pagesOf(work) {
    const before = await pagesSoFar();
    await work();
    return await pagesSoFar() - before;
  }
  return { client: createClient(database), pagesOf };
}

/** A round produces a message, pulls it and settles it. With `debounce` it first replaces a reminder. */
export async function snapshotRounds(trial) {
  const { rounds, options, limits, debounce, retry } = trial.params;
  const rig = await openRig(trial);
  await rig.contender.client.topics.register("rounds");
  const { client, pagesOf } = await countingClient(trial);
  const producer = client.producer("rounds", Order);
  const consumer = client.consumer("rounds", Order, { group: "group", limits, retry: { backoff: 0 }, onError() {} });

  async function handle(outcome) {
    const { lease, messages } = await consumer.pull();
    if (messages.length !== 1) throw new Error(`A pull gave ${messages.length} messages`);
    await consumer.settle(lease, outcome(messages[0].id));
  }
  async function play(count) {
    for (let round = 0; round < count; round++) {
      if (debounce) await producer.produce(payload(round), { key: "reminder", delay: "1h", replace: true });
      await producer.produce(payload(round), options);
      if (retry) await handle((id) => ({ failed: [{ id, error: "Once" }] }));
      await handle((id) => ({ done: [id] }));
    }
  }

  await play(10);
  const holder = await postgres(trial.url, { max: 1 }).reserve();
  await holder.unsafe("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM pgtopic.topic");
  const sample = Math.min(500, Math.ceil(rounds / 4));
  const first = await pagesOf(() => play(sample)) / sample;
  await play(rounds - 2 * sample);
  const last = await pagesOf(() => play(sample)) / sample;
  return { last, growth: last / first };
}

/** Five groups start behind the reminders and one message that is due. */
export async function pending(trial) {
  const { count } = trial.params;
  const rig = await openRig(trial);
  const queue = await rig.queue({ groups: 5 });
  await rig.produce(queue, count, (n) => ({ key: `key-${n}`, delay: 3_600_000 + n * 7919 % count }));
  await queue.produce(payload(0));
  const arrival = await rig.drain(queue, 1, { groups: 5 });
  const { client, pagesOf } = await countingClient(trial);
  await client.groups.list(queue.name);
  const pages = await pagesOf(() => client.groups.list(queue.name));
  const [{ rows }] = await rig.query("SELECT count(*)::integer AS rows FROM pgtopic.delivery_1");
  return { arrival, pages, rows };
}

/** A drain in key order. With `delayed`, the group has passed the messages, and they fall due together. */
export async function dueTogether(trial) {
  const { count, keys, delayed } = trial.params;
  const rig = await openRig(trial);
  const queue = await rig.queue();
  const deliverAt = delayed ? new Date(Date.now() + 2000 + count / 15) : undefined;
  await rig.produce(queue, count, (n) => ({ key: `key-${n % keys}`, deliverAt }));
  if (delayed && (await queue.consumers[0].drain(() => {})).handled > 0) {
    throw new Error("The messages fell due before all were produced");
  }
  await rig.analyze();
  await rig.quiesce();
  if (delayed) await sleep(deliverAt - Date.now());
  return { rate: 1000 * count / await rig.drain(queue, count, { keys }) };
}
