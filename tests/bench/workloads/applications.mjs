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
  const clients = await times(consumers, () => createClient(rig.contender.database));

  async function pass(count) {
    const queue = await rig.queue();
    await rig.produce(queue, count, (n) => ({ key: `key-${n % keys}` }));
    await rig.analyze();
    const ledger = new Ledger(count, keys);
    const group = clients.map((client) => client.consumer(queue.name, Order, { group: "group-0" }));
    return perSecond(count, await drainBy(rig, queue, group, ledger, (message) => ledger.record(message.payload)));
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
    await rig.query(`CREATE TABLE ${table} (n integer PRIMARY KEY, customer text)`);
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
              for (let held = 0; held < 64 && next < count; held++) await insert(tx, payload(next++));
            });
          }
        });
      })
      : await drainBy(rig, queue, queue.consumers, ledger, async (message, { tx }) => {
        await insert(tx, message.payload);
        ledger.record(message.payload);
      });
    const stored = Number((await rig.query(`SELECT count(*) FROM ${table}`))[0].count);
    if (stored !== count) {
      throw new Error(`${count} rows were inserted, but ${stored} are stored`);
    }
    return perSecond(count, ms);
  }

  await pass(warmUp);
  return { rate: await pass(count) };
}

/** Callers that each begin a transaction, produce one message in it and commit, for a fixed time. */
export async function ownTransactions(trial) {
  const { callers, durationMs, notify } = trial.params;
  const rig = await openRig(trial, { notify });
  const { client, database } = rig.contender;
  const queue = await rig.queue();
  const producer = client.producer(queue.name, Order);
  let sent = 0;

  async function pass(durationMs) {
    const before = sent;
    const ms = await rig.time("produce", async () => {
      const end = performance.now() + durationMs;
      await times(callers, async () => {
        do await database.transaction((tx) => producer.produce(payload(sent++), { tx })); while (
          performance.now() < end
        );
      });
    });
    return perSecond(sent - before, ms);
  }

  await pass(durationMs / 3);
  const rate = await pass(durationMs);
  const stored = await queue.stored();
  if (stored !== sent) {
    throw new Error(`${sent} messages were acknowledged, but ${stored} are stored`);
  }
  return { rate };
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
    const ms = await rig.time("produce", async () => {
      const end = performance.now() + durationMs;
      do await queue.produce(payload(sent++)); while (performance.now() < end);
    });
    return perSecond(sent - before, ms);
  }

  await pass(durationMs);
  const rate = await pass(durationMs);
  const stored = await queue.stored();
  if (stored !== sent) {
    throw new Error(`${sent} messages were acknowledged, but ${stored} are stored`);
  }
  return { rate };
}

async function insertOnly(rig, url) {
  await rig.query(`
    CREATE TABLE plain (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, payload json NOT NULL);
    CREATE FUNCTION insert_plain(p_payload json) RETURNS void LANGUAGE plpgsql
      AS $$ BEGIN INSERT INTO plain (payload) VALUES (p_payload); END $$`);
  const sql = postgres(url, { max: POOL_SIZE, prepare: true });
  return {
    produce: (payload) => sql`SELECT insert_plain(${JSON.stringify(payload)}::text::json)`,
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
      await producer.produceBatch(Array.from({ length: 50 }, (_, n) => ({ payload: payload(n) })));
      const { handled } = await consumer.drain(() => {});
      if (handled !== 51) {
        throw new Error(`${handled} of 51 messages were handled`);
      }
    }
    const { rows } = await database.query("SELECT sum(total_bytes)::float8 AS bytes FROM pg_backend_memory_contexts");
    return rows[0].bytes / 2 ** 20;
  }

  const first = await use("first");
  let last;
  for (let topic = 0; topic < topics; topic++) {
    last = await use(`topic_${topic}`);
  }
  return { perTopic: (last - first) / topics };
}
