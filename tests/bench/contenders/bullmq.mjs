// BullMQ on Postgres, tuned as its guide advises. It has no groups, so each group is a queue with its own copy of a message.

import { createPostgresBackend, runMigrations, withBackend } from "bullmq";
import { Pool } from "pg";

const { Queue, QueueEvents, Worker } = withBackend(createPostgresBackend);

/** Each worker and each reader of events keeps one of a shared pool's connections for `LISTEN`. */
const LISTENERS = 6;

export async function open({ url, poolSize, query }) {
  // One pool for all, so that the measured worker starts with open connections, as the other contenders do.
  const connection = new Pool({ connectionString: url, max: poolSize + LISTENERS, options: "-c search_path=bullmq" });
  connection.setMaxListeners(0).on("error", console.error);
  const client = await connection.connect();
  await runMigrations(client).finally(() => client.release());

  async function queue(name, { groups = 1, results = false } = {}) {
    const names = Array.from({ length: groups }, (_, index) => `${name}_${index}`);
    const defaultJobOptions = { removeOnComplete: results ? { age: 86_400 } : true };
    const queues = names.map((each) => new Queue(each, { connection, defaultJobOptions }));
    await Promise.all(queues.map((each) => each.waitUntilReady()));
    const jobs = `bullmq.job WHERE queue IN (${names.map((each) => `'${each}'`)})`;
    let events;

    return {
      produce: (payload) => queues[0].add("order", payload),
      produceBatch(messages) {
        const bulk = messages.map(({ payload }) => ({ name: "order", data: payload }));
        return Promise.all(queues.map((each) => each.addBulk(bulk)));
      },
      waitFor: (job) => job.waitUntilFinished(events ??= new QueueEvents(names[0], { connection })),
      consume(handlers) {
        const workers = names.map((each, index) =>
          // deno-lint-ignore require-await
          new Worker(each, async (job) => handlers[index](job.data), { connection, concurrency: poolSize })
            .on("error", console.error)
        );
        return () => Promise.all([...workers, events].map((each) => each?.close()));
      },
      isSettled: async () =>
        (await query(
          `SELECT 1 FROM ${jobs} AND state = 'waiting' UNION ALL SELECT 1 FROM ${jobs} AND state = 'active' LIMIT 1`,
        ))
          .length === 0,
      stored: async () => (await query(`SELECT count(*)::int AS count FROM ${jobs}`))[0].count,
    };
  }

  return { queue };
}
