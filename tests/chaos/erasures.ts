// Keys that are erased while handlers fail on them, and the check that no table has anything of those keys afterwards.
import { type Client, defineMessage, PgTopicError } from "pgtopic";
import { findTraces } from "../support/traces.ts";
import type { Cluster } from "./cluster.ts";
import { SHARED } from "./consumers.ts";
import { openLedger, readLedger } from "./ledger.ts";
import { pace } from "./pace.ts";
import { sleep } from "./plan.ts";

/** The topic's name, and its ledger's. */
export const ERASURES = "erasures";
const Note = defineMessage({ version: 1 });
const SECRET = "secret-[0-9a-f-]{36}";

function undefinedIfRetryable(error: unknown): undefined {
  if (!(error instanceof PgTopicError && error.retryable)) throw error;
}

/** A secret is its messages' key and payload. A message that has to arrive lies among them. */
export async function produceAndErase(client: Client, directory: string, stop: AbortSignal) {
  const record = openLedger(directory, ERASURES);
  const producer = client.producer(ERASURES, Note);
  for (let turn = 0; !stop.aborted; turn++) {
    const key = `secret-${crypto.randomUUID()}`;
    const secret = { key, payload: key };
    const stored = await producer.produceBatch([secret, { key: "kept", payload: "kept" }, secret]).catch(
      undefinedIfRetryable,
    );
    // The erasure meets them unread, running, waiting for a retry, or dead.
    await sleep(turn % 8 * 40);
    // A produce that failed may yet commit.
    if (!stored) continue;
    record(`ack ${stored[1].id}`);
    while (await client.topics.erase(ERASURES, { key }).catch(undefinedIfRetryable) === undefined) await sleep(100);
    record(`erased ${key}`);
    await pace(50);
  }
}

export function failOnSecrets(client: Client, directory: string, signal: AbortSignal) {
  const record = openLedger(directory, ERASURES);
  const options = { ...SHARED, group: "g", retry: { attempts: 3, backoff: 10 }, onDead: "hold", onError() {} } as const;
  return client.consumer(ERASURES, Note, options).consume(async ({ id, payload }, { progress }) => {
    if (payload === "kept") return record(`done ${id}`);
    progress(payload);
    await sleep(50);
    throw new Error(`Could not handle ${payload}`);
  }, { signal });
}

const recorded = (directory: string, event: string) =>
  new Set([...readLedger(directory, ERASURES)].filter(([each]) => each === event).map(([, value]) => value));

export function keptHaveArrived(directory: string) {
  const done = recorded(directory, "done");
  return [...recorded(directory, "ack")].every((id) => done.has(id));
}

export const readSecrets = (cluster: Cluster) => findTraces(cluster.query, "pgtopic", SECRET);

export function judgeErasures(
  directory: string,
  secrets: Awaited<ReturnType<typeof readSecrets>>,
  report: (kind: string, first: string) => void,
) {
  const erased = recorded(directory, "erased");
  for (const { table, text } of secrets) if (erased.has(text)) report("left after an erasure", `${text} in ${table}`);
}
