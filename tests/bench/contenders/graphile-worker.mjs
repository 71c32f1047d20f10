// graphile-worker, tuned for throughput. It has no groups, so each group is a task that gets its own copy of a message.

import { Logger, makeWorkerUtils, run } from "graphile-worker";
import { Pool } from "pg";
import postgres from "postgres";

const WORKER = { concurrentJobs: 24, localQueue: { size: 2000 }, completeJobBatchDelay: 0, failJobBatchDelay: 0 };

// Its SQL function, which is much faster than `addJobs` because the jobs are not sent back.
const ADD_JOBS = `
  SELECT count(*) FROM graphile_worker.add_jobs(ARRAY(
    SELECT ($1::text, line::json, NULL, NULL, NULL, NULL, NULL, NULL)::graphile_worker.job_spec
    FROM string_to_table($2, E'\\n') line))`;

const logger = new Logger(() => (level, message) => {
  if (level === "error" || level === "warning") console.error(message);
});

export async function open({ url, poolSize, query }) {
  // One pool for all runners, so that the measured one starts with open connections, as the other contenders do.
  const pgPool = new Pool({ connectionString: url, max: poolSize });
  pgPool.on("error", console.error).on(
    "connect",
    (client) => client.on("error", console.error),
  );
  const utils = await makeWorkerUtils({ pgPool, logger });
  await utils.migrate();

  const sql = postgres(url, { max: poolSize, prepare: true });

  function queue(name, { groups = 1, asSql = false } = {}) {
    const tasks = Array.from(
      { length: groups },
      (_, index) => `${name}_${index}`,
    );
    const jobs = `graphile_worker._private_jobs WHERE task_id IN (
      SELECT id FROM graphile_worker._private_tasks WHERE identifier IN (${tasks.map((task) => `'${task}'`)}))`;

    return {
      produce: asSql
        ? (payload) => sql`SELECT id FROM graphile_worker.add_job(${tasks[0]}, ${JSON.stringify(payload)}::text::json)`
        : (payload) => utils.addJob(tasks[0], payload),
      produceBatch(messages) {
        const lines = messages.map(({ payload }) => JSON.stringify(payload))
          .join("\n");
        return Promise.all(
          tasks.map((task) => pgPool.query({ name: "add", text: ADD_JOBS, values: [task, lines] })),
        );
      },
      async consume(handlers) {
        const taskList = Object.fromEntries(
          tasks.map((
            task,
            index,
          ) => [task, (payload) => handlers[index](payload)]),
        );
        const runner = await run({
          pgPool,
          logger,
          taskList,
          parsedCronItems: [],
          noHandleSignals: true,
          preset: { worker: WORKER },
        });
        return () => runner.stop();
      },
      isSettled: async () => (await query(`SELECT 1 FROM ${jobs} LIMIT 1`)).length === 0,
      stored: async () => (await query(`SELECT count(*)::int AS count FROM ${jobs}`))[0].count,
    };
  }

  return { queue };
}
