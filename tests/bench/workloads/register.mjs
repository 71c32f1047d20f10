// What a new topic costs.

import { registerTopicSql } from "#pgtopic";
import { openRig } from "../rig.mjs";
import { median } from "../statistics.mjs";
import { ddlOf, listRelations } from "../table-ddl.mjs";

/** Registers one topic after another. With `bare`, their tables are then dropped, and only creating those is timed. */
export async function register(trial) {
  const { count, warmUp, bare } = trial.params;
  const rig = await openRig(trial);
  const names = Array.from({ length: warmUp + count }, (_, index) => `topic_${index}`);
  const { topics } = rig.contender.client;
  const steps = [];
  for (const name of names) {
    const registerTopic = () => topics.register(name);
    steps.push(bare ? await tablesAlone(rig, registerTopic) : registerTopic);
  }

  await rig.quiesce();
  const times = [];
  await rig.time("register", async () => {
    for (const step of steps) {
      const start = performance.now();
      await step();
      times.push(performance.now() - start);
    }
  });
  return { ms: median(times.slice(warmUp)) };
}

/** Drops the tables and sequences that `work` creates, and resolves to a function that creates them again. */
async function tablesAlone({ query }, work) {
  const before = new Set(await listRelations(query));
  await work();
  const { create, drop } = await ddlOf(query, (await listRelations(query)).filter((oid) => !before.has(oid)));
  await query(drop);
  // Several statements in one query are one transaction, and one round trip.
  return () => query(create);
}

export async function topicSize(trial) {
  const rig = await openRig(trial);
  const countFunctions = async () => Number((await rig.query("SELECT count(*) FROM pg_proc"))[0].count);
  const before = await countFunctions();
  await rig.contender.client.topics.register("orders");
  return {
    functions: await countFunctions() - before,
    lines: registerTopicSql("orders").trimEnd().split("\n").length,
  };
}
