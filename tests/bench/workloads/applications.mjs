import { setTimeout as sleep } from "node:timers/promises";
import postgres from "postgres";
import { createClient } from "#pgtopic";
import { connect, Order } from "../contenders/pgtopic.mjs";
import { Ledger } from "../ledger.mjs";
import { payload } from "../payload.mjs";
import { openRig, POOL_SIZE } from "../rig.mjs";
import { perSecond } from "../statistics.mjs";

const times = (count, work) => Promise.all(Array.from({ length: count }, (_, index) => work(index)));

/** From starting the consumers of one group until the ledger is complete and all is settled. */
async function drainBy(rig, queue, consumers, ledger, handler) {
  const stop = new AbortController();
  let running;
  const ms = await rig.time("drain", async () => {
    running = consumers.map((consumer) => consumer.consume(handler, { signal: stop.signal }));
    await ledger.complete;
    ledger.check();
    return await rig.settledAt(queue);
  });
  stop.abort();
  await Promise.all(running);
  ledger.check();
  return ms;
}

/** Several consumers of one group, each with a client of its own, drain a backlog in key order. */
export async function keyedConsumers(trial) {
  const { count, warmUp, keys, consumers } = trial.params;
  const rig = await openRig(trial);
  const clients = await times(
    consumers,
    () => createClient(rig.contender.database),
  );

  async function pass(count) {
    const queue = await rig.queue();
    await rig.produce(queue, count, (n) => ({ key: `key-${n % keys}` }));
    await rig.analyze();
    const ledger = new Ledger(count, keys);
    const group = clients.map((client) => client.consumer(queue.name, Order, { group: "group-0" }));
    return perSecond(
      count,
      await drainBy(
        rig,
        queue,
        group,
        ledger,
        (message) => ledger.record(message.payload),
      ),
    );
  }

  await pass(warmUp);
  return { rate: await pass(count) };
}

/** Each message inserts a row in its handler's transaction. With `bare` there are only the inserts. */
export async function transactional(trial) {
  const { count, warmUp, bare } = trial.params;
  const rig = await openRig(trial);

  async function pass(count) {
    const queue = await rig.queue({ consumer: { transactional: true } });
    const table = `${queue.name}_effect`;
    await rig.query(
      `CREATE TABLE ${table} (n integer PRIMARY KEY, customer text)`,
    );
    const insert = (tx, { n, customer }) => tx.query(`INSERT INTO ${table} VALUES ($1, $2)`, [n, customer]);
    await rig.produce(queue, count);
    await rig.analyze();

    const ledger = new Ledger(count);
    let next = 0;
    const ms = bare
      ? await rig.time("inserts", async () => {
        await times(16, async () => {
          while (next < count) {
            await rig.contender.database.transaction(async (tx) => {
              for (
                let held = 0;
                held < 64 && next < count;
                held++
              ) await insert(tx, payload(next++));
            });
          }
        });
      })
      : await drainBy(
        rig,
        queue,
        queue.consumers,
        ledger,
        async (message, { tx }) => {
          await insert(tx, message.payload);
          ledger.record(message.payload);
        },
      );
    const stored = Number(
      (await rig.query(`SELECT count(*) FROM ${table}`))[0].count,
    );
    if (stored !== count) {
      throw new Error(`${count} rows were inserted, but ${stored} are stored`);
    }
    return perSecond(count, ms);
  }

  await pass(warmUp);
  return { rate: await pass(count) };
}

/**
 * Callers that each begin a transaction, produce one message in it and commit, for a fixed time. With `bare` they call
 * a function that only inserts.
 */
export async function ownTransactions(trial) {
  const { callers, durationMs, notify, bare } = trial.params;
  const rig = await openRig(trial, { notify });
  const queue = bare ? await insertOnly(rig, trial.url) : await rig.queue();
  let sent = 0;

  async function pass(durationMs) {
    const before = sent;
    const ms = await rig.time(
      "produce",
      () => repeat(callers, durationMs, () => queue.transact(payload(sent++))),
    );
    return perSecond(sent - before, ms);
  }

  await pass(durationMs / 3);
  const rate = await pass(durationMs);
  const stored = await queue.stored();
  if (stored !== sent) {
    throw new Error(
      `${sent} messages were acknowledged, but ${stored} are stored`,
    );
  }
  return { rate, longestWait: notify ? await longestWait(rig, callers) : undefined };
}

async function repeat(callers, durationMs, work) {
  const end = performance.now() + durationMs;
  await times(callers, async () => {
    do await work(); while (performance.now() < end);
  });
}

/**
 * The longest from a burst's last commit until a consumer that only a wake-up can move has handled it all. Bursts differ
 * in length, and every other one ends with a transaction that commits long after the rest.
 */
async function longestWait(rig, callers) {
  const queue = await rig.queue({ consumer: { pollInterval: "1h", upkeep: false } });
  let [sent, handled, longest] = [0, 0, 0];
  const stop = queue.consume([() => void handled++]);
  for (const [index, burstMs] of [0, 20, 50, 90, 130, 170].entries()) {
    await sleep(120);
    await repeat(callers, burstMs, () => queue.transact(payload(sent++)));
    if (index % 2) {
      await times(2, () => queue.transact(payload(sent++), () => sleep(150)));
    }
    const committedAt = performance.now();
    for (; handled < sent; await sleep(1)) {
      if (performance.now() > committedAt + 5000) {
        throw new Error(`No wake-up came for ${sent - handled} messages`);
      }
    }
    longest = Math.max(longest, performance.now() - committedAt);
  }
  await stop();
  return longest;
}

/** One caller awaits one message after another, for a fixed time. With `bare` it calls a function that only inserts. */
export async function oneCaller(trial) {
  const { durationMs, bare } = trial.params;
  const rig = await openRig(trial);
  const queue = bare ? await insertOnly(rig, trial.url) : await rig.queue();
  let sent = 0;

  async function pass(durationMs) {
    await rig.quiesce();
    const before = sent;
    const ms = await rig.time(
      "produce",
      () => repeat(1, durationMs, () => queue.produce(payload(sent++))),
    );
    return perSecond(sent - before, ms);
  }

  await pass(durationMs);
  const rate = await pass(durationMs);
  const stored = await queue.stored();
  if (stored !== sent) {
    throw new Error(
      `${sent} messages were acknowledged, but ${stored} are stored`,
    );
  }
  return { rate };
}

async function insertOnly(rig, url) {
  await rig.query(`
    CREATE TABLE plain (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, payload json NOT NULL);
    CREATE FUNCTION insert_plain(p_payload json) RETURNS void LANGUAGE plpgsql
      AS $$ BEGIN INSERT INTO plain (payload) VALUES (p_payload); END $$`);
  const sql = postgres(url, { max: POOL_SIZE, prepare: true });
  const insert = (db, payload) => db`SELECT insert_plain(${JSON.stringify(payload)}::text::json)`;
  return {
    produce: (payload) => insert(sql, payload),
    transact: (payload) => sql.begin((tx) => insert(tx, payload)),
    stored: async () => Number((await rig.query("SELECT count(*) FROM plain"))[0].count),
  };
}

/** What one connection keeps for each further topic that it has produced to, singly and in batches, and drained. */
export async function serverMemory(trial) {
  const { topics } = trial.params;
  const rig = await openRig(trial);
  const database = await connect({ ...trial, poolSize: 1 });
  const client = createClient(database);

  async function use(name) {
    await rig.contender.client.topics.register(name);
    const producer = client.producer(name, Order);
    const consumer = client.consumer(name, Order, { group: "group" });
    // Postgres settles on a plan after five runs of a statement.
    for (let round = 0; round < 8; round++) {
      await producer.produce(payload(0));
      await producer.produceBatch(
        Array.from({ length: 50 }, (_, n) => ({ payload: payload(n) })),
      );
      const { handled } = await consumer.drain(() => {});
      if (handled !== 51) {
        throw new Error(`${handled} of 51 messages were handled`);
      }
    }
    const { rows } = await database.query(
      "SELECT sum(total_bytes)::float8 AS bytes FROM pg_backend_memory_contexts",
    );
    return rows[0].bytes / 2 ** 20;
  }

  const first = await use("first");
  let last;
  for (let topic = 0; topic < topics; topic++) {
    last = await use(`topic_${topic}`);
  }
  return { perTopic: (last - first) / topics };
}
