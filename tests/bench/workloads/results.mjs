import { setTimeout as sleep } from "node:timers/promises";
import { createClient } from "#pgtopic";
import { countingStatements } from "../contenders/pgtopic.mjs";
import { payload } from "../payload.mjs";
import { openRig } from "../rig.mjs";
import { percentile, perSecond } from "../statistics.mjs";

const SETTLE_MS = 1000;
const IDLE_MS = 5;

const resultOf = ({ n }) => ({ n, url: `/files/${n}.pdf` });

export async function drain(trial) {
  const rig = await openRig(trial);

  async function pass(count) {
    const queue = await rig.queue({ results: true });
    await rig.produce(queue, count);
    await rig.analyze();
    return { drain: perSecond(count, await rig.drain(queue, count, { resultOf })) };
  }

  await pass(trial.params.warmUp);
  return await pass(trial.params.count);
}

/** From the call that produces one message until its caller has the result, with a worker that has nothing to do. */
export async function produceAndWait(trial) {
  const { count, warmUp } = trial.params;
  const rig = await openRig(trial);
  const queue = await rig.queue({ results: true });
  const stop = await queue.consume([resultOf]);
  const waits = [];
  await rig.time("wait", async () => {
    for (let n = 0; n < warmUp + count; n++) {
      const sentAt = performance.now();
      const result = await queue.waitFor(await queue.produce(payload(n)));
      if (n >= warmUp) waits.push(performance.now() - sentAt);
      if (result?.n !== n) throw new Error(`Message ${n} has the result ${JSON.stringify(result)}`);
      await sleep(IDLE_MS);
    }
  });
  await stop();
  return { p50: percentile(waits, 50), p99: percentile(waits, 99) };
}

export async function idleWaiters(trial) {
  const { count, durationMs } = trial.params;
  const rig = await openRig(trial);
  const queue = await rig.queue();
  const produced = await queue.produceBatch(Array.from({ length: count }, (_, n) => ({ payload: payload(n) })));
  let statements = 0;
  const client = createClient(countingStatements(rig.contender.database, () => statements++));
  const waits = Promise.all(
    produced.map(({ id }) => client.groups.waitFor(queue.name, "group-0", id, { timeout: "1h" })),
  );
  await Promise.race([waits, sleep(SETTLE_MS)]);
  statements = 0;
  await Promise.race([waits, sleep(durationMs)]);
  const rate = perSecond(statements, durationMs);
  await rig.drain(queue, count);
  await waits;
  return { rate };
}
