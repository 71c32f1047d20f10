import { type Client, PgTopicError, type ProduceResult } from "pgtopic";
import { openLedger, readBatches } from "./ledger.ts";
import { pace } from "./pace.ts";
import {
  Event,
  isSampled,
  keyOf,
  producerName,
  type ProducerRole,
  QUERY_TIMEOUT_MS,
  type Site,
  sleep,
  TOPIC,
} from "./plan.ts";

const BATCH = 100;
const ROLLBACK = new Error("Rolled back on purpose");

interface ProducerOptions {
  site: Site;
  role: ProducerRole;
  directory: string;
  rate: number;
}

/** Sends batch after batch, at up to `rate` messages a second. After a restart it resumes from its ledger. */
export async function produce(client: Client, options: ProducerOptions, stop: AbortSignal) {
  const { role, directory, rate } = options;
  const by = producerName(options);
  const record = openLedger(directory, by);
  const producer = client.producer(TOPIC, Event);
  const messagesFrom = (first: number) =>
    Array.from({ length: BATCH }, (_, index) => {
      const n = first + index;
      return { payload: { by, n }, key: keyOf(n), routingKey: isSampled(n) ? "sampled" : "other" };
    });

  const send: Record<ProducerRole, (first: number) => Promise<ProduceResult[]>> = {
    calls: (first) => Promise.all(messagesFrom(first).map(({ payload, ...rest }) => producer.produce(payload, rest))),

    resends: (first) =>
      producer.produceBatch(
        messagesFrom(first).map((each) => ({ ...each, idempotencyKey: `${by} ${each.payload.n}` })),
      ),

    // Commits out of id order, and sometimes rolls back.
    outbox: (first) =>
      client.transaction(async (tx) => {
        await tx.query(`SET LOCAL idle_in_transaction_session_timeout = ${QUERY_TIMEOUT_MS}`);
        await tx.query(`INSERT INTO outbox VALUES ('${by}', ${first})`);
        const results = await producer.produceBatch(messagesFrom(first), { tx });
        await sleep(first / BATCH % 4 * 15);
        if (first / BATCH % 7 === 3) throw ROLLBACK;
        return results;
      }),
  };

  const last = readBatches(directory, by).at(-1);
  let first = !last ? 0 : role === "resends" && last.outcome === "tried" ? last.first : last.first + BATCH;
  while (!stop.aborted) {
    const paced = pace(1000 * BATCH / rate);
    record(`try ${first} ${BATCH}`);
    try {
      const ids = (await send[role](first)).map(({ id }) => id);
      record(`ack ${first} ${ids}`);
      first += BATCH;
    } catch (error) {
      // In a caller's transaction the driver's errors pass through. Any other error must be retryable.
      if (error instanceof PgTopicError ? !error.retryable : role !== "outbox") throw error;
      if (error === ROLLBACK) record(`rollback ${first}`);
      if (role !== "resends") first += BATCH;
    }
    await paced;
  }
}
