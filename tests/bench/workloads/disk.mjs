import { PermanentError } from "#pgtopic";
import { payload } from "../payload.mjs";
import { openRig } from "../rig.mjs";

const PERIODS = 10;
const PARTITIONS_PER_PERIOD = 4;
const PERIOD_MS = 3_600_000;

/** The topic's size after ten retention periods, on a clock that is moved ahead after each partition. */
export async function retained(trial) {
  const { partitionSize, pinned } = trial.params;
  const rig = await openRig(trial);
  const queue = await rig.queue({ topic: { partitionSize, retention: PERIOD_MS } });
  const { client } = rig.contender;
  for (let filled = 1; filled <= PERIODS * PARTITIONS_PER_PERIOD; filled++) {
    await queue.produceBatch(
      Array.from(
        { length: partitionSize },
        (_, n) => ({ payload: payload(n), ...pinned && n === 0 && { delay: "90d" } }),
      ),
    );
    await queue.consumers[0].drain((message) => {
      if (pinned && message.payload.n === 1) throw new PermanentError("A dead letter");
    });
    await rig.query(`CREATE OR REPLACE FUNCTION pgtopic.now() RETURNS timestamptz LANGUAGE sql AS
      $$ SELECT date_trunc('milliseconds', clock_timestamp()) + ${
      filled * PERIOD_MS / PARTITIONS_PER_PERIOD
    } * interval '1 ms' $$`);
    await client.upkeep.runOnce();
  }
  await rig.quiesce();
  const [{ bytes, groups: [group] }] = (await client.metrics.get()).topics;
  if (pinned && group.dead !== PERIODS * PARTITIONS_PER_PERIOD) throw new Error(`${group.dead} dead letters are left`);
  return { size: bytes / 2 ** 20 };
}
