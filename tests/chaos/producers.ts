import process from "node:process";
import { type Client, PgTopicError, type ProduceResult } from "pgtopic";
import { openLedger, readBatches } from "./ledger.ts";
import { Event, isSampled, keyOf, type ProducerName, QUERY_TIMEOUT_MS, sleep, TOPIC } from "./plan.ts";

const BATCH = 100;
/** This far ahead of the slowest group, a producer slows to a batch a second, so that any machine can catch up. */
const MAX_LEAD = 10_000;
const UNDONE = new Error("Rolled back on purpose");

/** Sends batch after batch, at up to `rate` messages a second. It carries on from the ledger of a killed process. */
export async function produce(client: Client, by: ProducerName, directory: string, rate: number, stop: AbortSignal) {
  let [settled, lastId] = [Infinity, 0];
  process.on("message", (id) => settled = Number(id));
  const record = openLedger(directory, by);
  const producer = client.producer(TOPIC, Event);
  const messagesFrom = (first: number) =>
    Array.from({ length: BATCH }, (_, index) => {
      const n = first + index;
      return { payload: { by, n }, key: keyOf(n), routingKey: isSampled(n) ? "sampled" : "other" };
    });

  const send: Record<ProducerName, (first: number) => Promise<ProduceResult[]>> = {
    calls: (first) => Promise.all(messagesFrom(first).map(({ payload, ...rest }) => producer.produce(payload, rest))),

    resends: (first) =>
      producer.produceBatch(messagesFrom(first).map((each) => ({ ...each, idempotencyKey: `${each.payload.n}` }))),

    // It commits after later ids have, and now and then not at all.
    outbox: (first) =>
      client.transaction(async (tx) => {
        await tx.query(`SET LOCAL idle_in_transaction_session_timeout = ${QUERY_TIMEOUT_MS}`);
        await tx.query(`INSERT INTO outbox VALUES (${first})`);
        const results = await producer.produceBatch(messagesFrom(first), { tx });
        await sleep(first / BATCH % 4 * 15);
        if (first / BATCH % 7 === 3) throw UNDONE;
        return results;
      }),
  };

  const last = readBatches(directory, by).at(-1);
  let first = !last ? 0 : by === "resends" && last.outcome === "tried" ? last.first : last.first + BATCH;
  while (!stop.aborted) {
    const pace = sleep(lastId - settled > MAX_LEAD ? 1000 : 1000 * BATCH / rate);
    record(`try ${first} ${BATCH}`);
    try {
      const ids = (await send[by](first)).map(({ id }) => id);
      record(`ack ${first} ${ids}`);
      lastId = ids.at(-1)!;
      first += BATCH;
    } catch (error) {
      // In a caller's transaction an error is the driver's own. Any other must say that trying again can help.
      if (error instanceof PgTopicError ? !error.retryable : by !== "outbox") throw error;
      if (error === UNDONE) record(`undo ${first}`);
      if (by !== "resends") first += BATCH;
    }
    await pace;
  }
}
