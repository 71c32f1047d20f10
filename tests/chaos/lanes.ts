// Messages of each priority, some expired and some committed late, and the check that each of the rest had one effect.
import { type Client, defineMessage } from "pgtopic";
import type { Cluster } from "./cluster.ts";
import { SHARED } from "./consumers.ts";
import { withRetry } from "./flow.ts";
import { openLedger, readLedger } from "./ledger.ts";
import { pace } from "./pace.ts";
import { sleep } from "./plan.ts";

/** The topic's name, and its ledger's. */
export const LANES = "lanes";
export const LANE_TABLES = "CREATE TABLE lane_effect (id bigint, is_expired boolean)";
const Task = defineMessage({ version: 1 });
const PRIORITIES = ["high", "normal", "low"] as const;

/** Each burst is stored while a transaction holds lower ids, so that the high lane runs ahead of a gap. */
export async function produceLanes(client: Client, directory: string, stop: AbortSignal) {
  const record = openLedger(directory, LANES);
  const producer = client.producer(LANES, Task);
  while (!stop.aborted) {
    const late = client.transaction(async (tx) => {
      const stored = await producer.produceBatch(PRIORITIES.map((priority) => ({ payload: 0, priority })), { tx });
      await sleep(400);
      return stored;
    }).catch(() => []);
    await sleep(50);
    const burst = Array.from({ length: 240 }, (_, n) => ({
      payload: n,
      priority: PRIORITIES[n % 3],
      expiresAt: n % 7 === 0 ? new Date(0) : undefined,
      delay: n % 11 === 0 ? 200 : undefined,
    }));
    const fresh = (await withRetry(() => producer.produceBatch(burst))).filter((_, n) => !burst[n].expiresAt);
    record(...[...fresh, ...await late].map(({ id }) => `ack ${id}`));
    await pace(3000);
  }
}

export function consumeLanes(client: Client, signal: AbortSignal) {
  const options = { ...SHARED, group: "g", transactional: true, concurrency: 1, batchSize: 50, onError() {} } as const;
  return client.consumer(LANES, Task, options).consume({
    async batch(messages, { tx, fail }) {
      const rows = messages.map(({ id, expiresAt }) => ({ id, is_expired: expiresAt !== undefined }));
      const sql = "INSERT INTO lane_effect SELECT * FROM json_populate_recordset(NULL::lane_effect, $1::text::json)";
      await tx.query(sql, [JSON.stringify(rows)]);
      for (const message of messages) {
        if (message.attempt === 1 && message.id % 97 === 0) fail(message, new Error("Once"));
      }
    },
  }, { signal });
}

export async function lanesAreDrained(cluster: Cluster) {
  const [{ id }] = await cluster.query(`SELECT id FROM pgtopic.topic WHERE name = '${LANES}'`);
  const drained = await cluster.query(`SELECT FROM pgtopic.cursor_${id}
    WHERE low_from IS NULL AND next_due_at IS NULL AND committed >= (SELECT coalesce(max(id), 0) FROM pgtopic.message_log_${id})`);
  return drained.length > 0;
}

export const readLaneEffects = (cluster: Cluster) =>
  cluster.query("SELECT id::text, count(*)::integer, bool_or(is_expired) AS is_expired FROM lane_effect GROUP BY 1");

export function judgeLanes(
  directory: string,
  effects: Awaited<ReturnType<typeof readLaneEffects>>,
  drained: boolean,
  report: (kind: string, first: string) => void,
) {
  for (const { id, count, is_expired } of effects) {
    if (count > 1) report("delivered by two positions", `id ${id}`);
    if (is_expired) report("started after it expired", `id ${id}`);
  }
  const done = new Set(effects.map(({ id }) => id));
  for (const [, id] of drained ? readLedger(directory, LANES) : []) {
    if (!done.has(id)) report("lost in a lane", `id ${id}`);
  }
}
