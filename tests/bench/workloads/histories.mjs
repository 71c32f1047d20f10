// Conditional appends to keys, and loads of their histories.

import { payload } from "../payload.mjs";
import { openRig } from "../rig.mjs";
import { perSecond } from "../statistics.mjs";

/** Calls a second, by callers that each await one after another. */
async function rate(rig, stage, callers, durationMs, call) {
  let calls = 0;
  const ms = await rig.time(stage, async () => {
    const end = performance.now() + durationMs;
    await Promise.all(Array.from({ length: callers }, async (_, caller) => {
      do await call(caller, calls++); while (performance.now() < end);
    }));
  });
  return perSecond(calls, ms);
}

/** Each caller has a key of its own, and expects what its last append gave. */
export async function appends(trial) {
  const { durationMs } = trial.params;
  const rig = await openRig(trial);
  const { append, load } = await rig.contender.histories("histories");

  async function pass(name, callers, ms) {
    await rig.quiesce();
    const [expected, sent] = [Array(callers).fill(null), Array(callers).fill(0)];
    const result = await rate(rig, name, callers, ms, async (caller, n) => {
      expected[caller] = await append(`${name}-${caller}`, [payload(n)], expected[caller]);
      sent[caller]++;
    });
    const { length } = await load(`${name}-0`);
    if (length !== sent[0]) throw new Error(`${sent[0]} appends were acknowledged, but ${length} are stored`);
    return result;
  }

  await pass("warm-up", 64, durationMs / 3);
  await pass("warm-up-one", 1, durationMs / 3);
  return { one: await pass("one", 1, durationMs), many: await pass("many", 64, durationMs) };
}

/** The keys' messages are written in turn. With `among`, other keys' messages lie evenly between the turns. */
export async function loads(trial) {
  const { durationMs, keys, length, among } = trial.params;
  const rig = await openRig(trial);
  const { append, load, produceBatch } = await rig.contender.histories("histories");
  const expected = Array(keys).fill(null);
  for (let turn = 0; turn < length; turn++) {
    await Promise.all(
      expected.map(async (last, key) => expected[key] = await append(`key-${key}`, [payload(turn)], last)),
    );
    if (among) await rig.produce({ produceBatch }, Math.ceil(among / length), (n) => ({ key: `other-${n}` }));
  }
  await rig.analyze();
  await rig.quiesce();

  async function loadOne(_caller, n) {
    const found = (await load(`key-${n % keys}`)).length;
    if (found !== length) throw new Error(`A load gave ${found} messages, of ${length}`);
  }
  await rate(rig, "warm-up", 1, durationMs / 3, loadOne);
  return { ms: 1000 / await rate(rig, "load", 1, durationMs, loadOne) };
}
