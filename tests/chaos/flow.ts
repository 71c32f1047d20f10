// A topic with names, limits, tenants, cancels, held keys and replays. It has no retention, so the verdict can read its log.
import {
  type Client,
  defineMessage,
  type MessageType,
  PermanentError,
  PgTopicError,
  type Queryable,
  type Transaction,
} from "pgtopic";
import { type ConsumerOptions, SHARED } from "./consumers.ts";
import { openLedger } from "./ledger.ts";
import { pace } from "./pace.ts";
import { FLOW, QUERY_TIMEOUT_MS, sleep } from "./plan.ts";

const Plain = defineMessage({ version: 1 });
const Named = defineMessage({ name: "Named", version: 1 });
const late = (version: number) => defineMessage({ name: "Late", version });

/** A burst exceeds every limit, and takes about half of this time to deliver. */
const BURST_EVERY_MS = 1500;
const BURST = [...Array(10).fill("flood"), "a", "a", "b", "b", ...Array(10).fill(undefined)];
/** With this much waiting, bursts are left out, so that any machine can catch up. */
const MAX_LAG = 60;
const REPLAY_EVERY_MS = 4000;
const ROLLBACK = new Error("Rolled back on purpose");

/** Repeats a call until it is answered. */
export async function withRetry<Result>(call: () => Promise<Result>): Promise<Result> {
  for (;; await sleep(100)) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof PgTopicError && (error.retryable || error.code === "GROUP_NOT_FOUND"))) throw error;
    }
  }
}

const addEffect = (tx: Queryable, group: string, id: number) =>
  tx.query("INSERT INTO flow_effect (by_group, id) VALUES ($1, $2)", [group, id]);

/** Only one process may run it. Idempotency keys leave no produce uncertain. */
export async function produceFlow(client: Client, directory: string, stop: AbortSignal) {
  const record = openLedger(directory, FLOW.topic);
  await withRetry(() => client.groups.limit(FLOW.topic, "limited", FLOW.limits));

  let sent = 0;
  async function produce(type: MessageType, options: object[]) {
    const messages = options.map((each) => ({ ...each, payload: ++sent, idempotencyKey: `${sent}` }));
    const results = await withRetry(() => client.producer(FLOW.topic, type).produceBatch(messages));
    record(...results.map(({ id }) => `ack ${id}`));
    return results[0].id;
  }

  async function burst() {
    const groups = await withRetry(() => client.groups.list(FLOW.topic));
    if (groups.some(({ name, lag }) => name !== "late" && lag > MAX_LAG)) return;
    // Keys span tenants.
    await produce(Plain, BURST.map((tenant, n) => ({ tenant, key: n % 2 ? `k${(sent + n) % 7}` : undefined })));
    await produce(Named, ["x", "y", "x", "x", "y"].map((key) => ({ key })));
    for (const delay of [300, 100]) await produce(Plain, [{ key: "debounced", delay, replace: true }]);
  }

  const transaction = <Result>(work: (tx: Transaction) => Promise<Result>) =>
    client.transaction(async (tx) => {
      await tx.query(`SET LOCAL idle_in_transaction_session_timeout = ${QUERY_TIMEOUT_MS}`);
      return await work(tx);
    });

  /** Makes a gap, so that no group reaches what `work` produces until it has ended. */
  const behindGap = <Result>(work: () => Promise<Result>) =>
    transaction((tx) => client.producer(FLOW.topic, Plain).produce("gap", { tx }).then(work));

  /** The cancel is still open when the message falls due. Groups may or may not have set it aside before. */
  async function cancel(turn: number) {
    const delay = [20, 100, 200, 400, 600][turn % 5];
    let id: number | undefined;
    try {
      const count = await transaction(async (tx) => {
        async function produceAndCancel() {
          id = await produce(turn % 3 ? Named : Plain, [{ delay, tenant: "a" }]);
          return await client.topics.cancel(FLOW.topic, { id }, { tx });
        }
        const count = await (turn % 2 ? behindGap(produceAndCancel) : produceAndCancel());
        await sleep(delay + 400);
        if (turn % 7 === 6) throw ROLLBACK;
        return count;
      });
      record(`${count ? "cancelled" : "kept"} ${id}`);
    } catch (error) {
      if (error instanceof PgTopicError && !error.retryable) throw error;
      if (error === ROLLBACK) record(`kept ${id}`);
    }
  }

  async function drainLate(...versions: number[]) {
    const types = versions.map(late);
    const consumer = client.consumer(FLOW.topic, types, {
      ...SHARED,
      group: "late",
      transactional: true,
      concurrency: 2,
    });
    const drain = () => consumer.drain(({ id }, { tx }) => addEffect(tx, "late", id));
    for (let left; (left = await withRetry(drain)).more || left.nextDueAt;) await sleep(100);
  }

  /** The group passes a new version, comes to list it, and replays it. */
  async function replay(turn: number) {
    const [listed, next] = [turn + 1, turn + 2];
    await produce(late(next), [{ key: "x" }, { key: "x" }, {}]);
    await drainLate(listed);
    await drainLate(listed, next);
    await withRetry(() => client.groups.replaySkipped(FLOW.topic, "late"));
    await drainLate(listed, next);
  }

  async function repeat(step: (turn: number) => Promise<void>, everyMs: number) {
    for (let turn = 0; !stop.aborted; turn++) await Promise.all([step(turn), pace(everyMs)]);
  }
  await Promise.all([repeat(burst, BURST_EVERY_MS), repeat(cancel, 100), repeat(replay, REPLAY_EVERY_MS)]);
}

/** Consumes as `limited` and as `holding`, and redrives the dead letters that hold keys. */
export async function consumeFlow(client: Client, { name, directory }: ConsumerOptions, signal: AbortSignal) {
  const record = openLedger(directory, "limited");
  const limited = client.consumer(FLOW.topic, Plain, { ...SHARED, group: "limited" }).consume(async (message) => {
    await sleep(20);
    if (message.attempt === 1 && message.id % 23 === 0) throw new Error("Once");
    record(`done ${name} ${message.id}`);
  }, { signal });

  const options = { ...SHARED, group: "holding", onDead: "hold", transactional: true, concurrency: 1 } as const;
  const holding = client.consumer(FLOW.topic, Named, options).consume(async ({ id }, { tx }) => {
    await addEffect(tx, "holding", id);
    if (Math.random() < 0.1) throw new PermanentError("Until it is redriven");
  }, { signal });

  async function redrive() {
    for (; !signal.aborted; await sleep(1000)) {
      await withRetry(() => client.deadLetters.redrive(FLOW.topic, "holding", { all: true }));
    }
  }
  await Promise.all([limited, holding, redrive()]);
}
