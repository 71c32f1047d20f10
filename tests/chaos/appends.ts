// Writers that race to append to the same keys, and the check that each step of a history had exactly one winner.
import { type Client, defineMessage, defineTopic, PgTopicError } from "pgtopic";
import type { Cluster } from "./cluster.ts";
import { openLedger, readLedger } from "./ledger.ts";
import { sleep } from "./plan.ts";

const LEDGER = "appends";
const Step = defineMessage({ version: 1 });
export const Histories = defineTopic("histories", { types: [Step], indexKeys: true, partitionSize: 1000 });

const BURST_MS = 1000;
const BURST_EVERY_MS = 4000;

/** Writers that paced themselves would seldom meet, so all processes race in the same bursts, by the clock. */
function nextTurn() {
  const sinceStart = Date.now() % BURST_EVERY_MS;
  return sleep(sinceStart < BURST_MS ? 5 : BURST_EVERY_MS - sinceStart);
}

/** Each message has a token of its own, and the lastId that its append expected. */
export async function raceToAppend(client: Client, directory: string, stop: AbortSignal) {
  const record = openLedger(directory, LEDGER);
  const topic = client.topic(Histories);
  await Promise.all(["a", "a", "b"].map(async (key) => {
    for (let expect: number | null = null; !stop.aborted; await nextTurn()) {
      const token = crypto.randomUUID();
      try {
        expect = (await topic.load(key, { after: expect })).lastId;
        await topic.append(key, [{ type: Step, payload: { token, expect } }], { expect });
        record(`won ${token}`);
      } catch (error) {
        if (!(error instanceof PgTopicError)) throw error;
        if (error.code === "KEY_CONFLICT") record(`lost ${token}`);
        else if (!error.retryable) throw error;
      }
    }
  }));
}

export async function readSteps(cluster: Cluster) {
  const [{ id }] = await cluster.query(`SELECT id FROM pgtopic.topic WHERE name = '${Histories.name}'`);
  return await cluster.query(`SELECT id, payload ->> 'token' AS token,
    (payload ->> 'expect')::bigint IS NOT DISTINCT FROM lag(id) OVER (PARTITION BY key ORDER BY id) AS follows
    FROM pgtopic.message_log_${id}`);
}

export function judgeAppends(
  directory: string,
  steps: Awaited<ReturnType<typeof readSteps>>,
  report: (kind: string, first: string) => void,
) {
  const stored = new Set(steps.map(({ token }) => token));
  for (const { id, follows } of steps) if (!follows) report("two appends won", `id ${id}`);
  for (const [outcome, token] of readLedger(directory, LEDGER)) {
    if (outcome === "won" && !stored.has(token)) report("an append that won is lost", token);
    if (outcome === "lost" && stored.has(token)) report("an append that lost is stored", token);
  }
}
