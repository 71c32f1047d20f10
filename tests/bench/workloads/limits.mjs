// A group with limits, whose consumers are in processes of their own.

import { fork } from "node:child_process";
import { once } from "node:events";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { createClient } from "#pgtopic";
import { connect, isClaim, isSettle, Order } from "../contenders/pgtopic.mjs";
import { payload } from "../payload.mjs";
import { openRig, POOL_SIZE } from "../rig.mjs";

const PRODUCE_EVERY_MS = 20;
const epochMs = () => performance.timeOrigin + performance.now();

/** The group has more to do than its limits allow, and a producer keeps notifying it. */
export async function limited(trial) {
  const { processes, limits, backlog, durationMs } = trial.params;
  const rig = await openRig(trial);
  const queue = await rig.queue({ consumer: { limits } });
  await rig.produce(queue, backlog, () => ({ tenant: "busy" }));
  await rig.analyze();

  const children = await Promise.all(Array.from({ length: processes }, async () => {
    const child = fork(new URL("../trial.mjs", import.meta.url));
    child.on("exit", (code) => code && process.exit(1));
    child.send({ ...trial, workload: "limits#consumerProcess", topic: queue.name });
    await once(child, "message");
    return child;
  }));
  const ask = (text) =>
    Promise.all(children.map(async (child) => (child.send(text), (await once(child, "message"))[0])));
  async function produceFor(ms) {
    for (const end = epochMs() + ms; epochMs() < end; await sleep(PRODUCE_EVERY_MS)) {
      await queue.produceBatch([{ payload: payload(0), tenant: "busy" }]);
    }
  }
  await ask("start");
  await produceFor(durationMs / 4);
  const from = epochMs();
  await produceFor(durationMs);
  const reports = (await ask("stop")).map(({ metrics }) => metrics);

  const measured = (times) => times.filter((at) => at >= from && at < from + durationMs).length;
  const [leased, started] = ["leased", "started"].map((list) => reports.flatMap((report) => report[list]));
  return {
    leasedPeak: peak(leased, 1000),
    startedPeak: peak(started, 900),
    rate: 1000 * measured(started) / durationMs,
    statements: 1000 * Math.max(...reports.map(({ others }) => measured(others))) / durationMs,
  };
}

/** The most times in any window. */
function peak(times, windowMs) {
  times.sort((a, b) => a - b);
  let [first, most] = [0, 0];
  times.forEach((at, index) => {
    while (times[first] <= at - windowMs) first++;
    most = Math.max(most, index - first + 1);
  });
  return most;
}

/** Gives the time of each lease of a message, each start of a handler, and each statement that delivered nothing. */
export async function consumerProcess({ url, driver, topic }) {
  const database = await connect({ url, driver, poolSize: POOL_SIZE });
  const [leased, started, others] = [[], [], []];
  const watch = (db) => async (text, ...rest) => {
    const result = await db.query(text, ...rest);
    const { count, now } = isClaim(text) ? JSON.parse(result.rows.at(-1).part) : {};
    if (count > 0) leased.push(...Array(count).fill(Date.parse(now)));
    else if (!isSettle(text)) others.push(epochMs());
    return result;
  };
  const client = createClient({
    ...database,
    query: watch(database),
    transaction: (work, ...rest) => database.transaction((tx) => work({ ...tx, query: watch(tx) }), ...rest),
  });
  await client.topics.get(topic);
  process.send("ready");
  await once(process, "message");
  void client.consumer(topic, Order, { group: "group-0" }).consume(() => void started.push(epochMs()));
  process.send("started");
  await once(process, "message");
  await client.close();
  return { leased, started, others };
}
