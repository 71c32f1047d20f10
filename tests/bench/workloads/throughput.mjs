import { payload } from "../payload.mjs";
import { openRig } from "../rig.mjs";
import { perSecond } from "../statistics.mjs";

/** Produces a backlog in batches, then drains it. */
export async function backlog(trial) {
  const { count, warmUp, keys } = trial.params;
  const rig = await openRig(trial);
  const options = keys && ((n) => ({ key: `key-${n % keys}` }));

  async function pass(count) {
    const queue = await rig.queue();
    // No checkpoint falls between the two stages, where it would add a full image of each page that a drain updates.
    const produce = await withWal(
      rig,
      () => rig.produce(queue, count, options),
    );
    await rig.analyze();
    const drain = await withWal(rig, () => rig.drain(queue, count, { keys }));
    return {
      produce: perSecond(count, produce.ms),
      drain: perSecond(count, drain.ms),
      wal: (produce.bytes + drain.bytes) / count,
    };
  }

  await pass(warmUp);
  return await pass(count);
}

async function withWal(rig, work) {
  const before = await rig.walPosition();
  const ms = await work();
  return { ms, bytes: await rig.walPosition() - before };
}

/** Callers that each await one message after another, for a fixed time. */
export async function callers(trial) {
  const rig = await openRig(trial);

  async function pass(callerCount, durationMs) {
    const queue = await rig.queue(trial.params.queue);
    let sent = 0;
    const ms = await rig.time(`${callerCount}-callers`, async () => {
      const end = performance.now() + durationMs;
      await Promise.all(Array.from({ length: callerCount }, async () => {
        do await queue.produce(payload(sent++)); while (
          performance.now() < end
        );
      }));
    });
    const stored = await queue.stored();
    if (stored !== sent) {
      throw new Error(
        `${sent} messages were acknowledged, but ${stored} are stored`,
      );
    }
    return perSecond(sent, ms);
  }

  const { durationMs } = trial.params;
  await pass(64, durationMs / 3);
  return { one: await pass(1, durationMs), many: await pass(64, durationMs) };
}

/** Produces, then drains by several groups at once. A contender that is done early does it again. */
export async function fanOut(trial) {
  const { count, warmUp, groups, minimumMs } = trial.params;
  const rig = await openRig(trial);

  async function pass(count) {
    const queue = await rig.queue({ groups });
    const produceMs = await rig.produce(queue, count);
    await rig.analyze();
    return produceMs + await rig.drain(queue, count, { groups });
  }

  await pass(warmUp);
  let [passes, ms] = [0, 0];
  for (; ms < minimumMs; passes++) ms += await pass(count);
  return { rate: perSecond(passes * count, ms) };
}
