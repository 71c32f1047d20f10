// Times each feature through one interface, on a topic of its own, after a smaller pass of the same work.

import assert from "node:assert/strict";
import { createClient, defineTopic } from "#pgtopic";
import { connect, Order } from "../contenders/pgtopic.mjs";
import { payload } from "../payload.mjs";
import { profiled } from "../profile.mjs";
import { POOL_SIZE } from "../rig.mjs";
import * as callers from "./interface-callers.mjs";

/** No further call starts after this long. */
const CALLS_MS = 300;
const HISTORY = 10;

async function produceAndDrain(
  { api, backlog, all },
  options,
  send = api.send,
  drain = api.drain,
) {
  const messages = backlog(options);
  await all(async () => (await send(messages), await drain()));
}

async function withBacklog({ own, backlog, all }, work) {
  await own.send(backlog());
  await all(work);
}

/** `api` is the interface that is timed, and `own` the library. `all` times a backlog, and `each` single calls. */
const FEATURES = {
  produce: ({ api, value, each }) => each(() => api.produce(value)),
  transaction: ({ api, database, value, each }) => each(() => database.transaction((tx) => api.produce(value, { tx }))),
  async batch({ api, backlog, all }) {
    const messages = backlog();
    await all(async () => (await api.send(messages), messages.length));
  },
  consume: (given) => withBacklog(given, given.api.drain),
  read: (given) => withBacklog(given, given.api.read),
  plain: (given) => produceAndDrain(given),
  // The time has passed, so that the clock is not part of the figure.
  delay: (given) => produceAndDrain(given, () => ({ deliverAt: new Date() })),
  priority: (given) =>
    produceAndDrain(
      given,
      (n) => ({ priority: ["high", "normal", "low"][n % 3] }),
    ),
  expiry: (given) => produceAndDrain(given, () => ({ expiresIn: "1h" })),
  typed: (given) =>
    produceAndDrain(
      given,
      undefined,
      given.api.sendTyped,
      given.api.drainTyped,
    ),
  results: (given) => withBacklog(given, given.api.drainWithResults),
  progress: (given) =>
    withBacklog(
      given,
      () => given.api.drain(({ payload }, { progress }) => progress(payload)),
    ),
  async wait({ api, own, value, each }) {
    const { id } = await own.produce(value);
    await own.drainWithResults();
    await each(async () => assert.equal((await api.waitFor(id)).result.note, value.note));
  },
  async job({ api, value, signal, each }) {
    void api.consumer({ results: true }).consume(({ payload }) => payload, { signal });
    await each(async () =>
      assert.equal(
        (await api.waitFor((await api.produce(value)).id)).state,
        "done",
      )
    );
  },
  async cancel({ api, own, value, calls, each }) {
    await own.send(Array(calls).fill({ payload: value }));
    await each(async (n) => assert.equal(await api.cancel(n + 1), 1));
  },
  async append({ api, value, each }) {
    let lastId = null;
    await each(async () => ({ lastId } = await api.append("k", value, lastId)));
  },
  async load({ api, own, value, each }) {
    await own.send(Array(HISTORY).fill({ payload: value, key: "k" }));
    await each(async () => assert.equal((await api.load("k")).messages.length, HISTORY));
  },
  async erase({ api, own, value, calls, each }) {
    await own.send(
      Array.from(
        { length: HISTORY * calls },
        (_, n) => ({ payload: value, key: `k${n % calls}` }),
      ),
    );
    await each(async (n) => assert.equal(await api.erase(`k${n}`), HISTORY));
  },
  async workflow({ client, name, value, signal, each }) {
    const { createWorkflows, defineWorkflow } = await import(
      "#pgtopic/workflow"
    );
    const Flow = defineWorkflow(
      { name: "flow", version: 1 },
      async (input, run) => {
        for (const step of ["a", "b", "c"]) await run.step(step, () => input);
      },
    );
    const flows = createWorkflows(client, [Flow], { topic: `${name}_runs` });
    await flows.register();
    void client.worker([flows.group()]).run({ signal });
    await each(async () =>
      assert.equal(
        (await flows.waitFor(Flow, (await flows.start(Flow, value)).id)).state,
        "done",
      )
    );
  },
};

async function onKysely({ url }) {
  const [{ Pool }, { Kysely, PostgresDialect }, { kyselyAdapter }] = await Promise.all(
    [import("pg"), import("kysely"), import("#pgtopic/kysely")],
  );
  const pool = new Pool({ connectionString: url, max: POOL_SIZE });
  return kyselyAdapter(new Kysely({ dialect: new PostgresDialect({ pool }) }));
}

export async function features(
  { url, metrics, profile, params: { via, driver, bytes, ...sizes } },
) {
  const database = await (driver === "kysely" ? onKysely : connect)({ url, driver, poolSize: POOL_SIZE });
  const client = createClient(database);
  await client.migrate();
  const passes = metrics.flatMap((feature) => [4, 1].map((part) => ({ feature, part, name: `${feature}_${part}` })));
  const open = await callers[via]({ client, url, names: passes.map(({ name }) => name) });

  const figures = {};
  for (const { feature, part, name } of passes) {
    // A new process gains nothing from a warm-up.
    if (via === "cli" && part > 1) continue;
    const [messages, calls] = [sizes.messages, sizes.calls].map((count) => Math.ceil(count / part));
    const definition = defineTopic(name, { types: [Order], indexKeys: ["append", "load", "erase"].includes(feature) });
    await client.topic(definition).register();
    const own = callers.library({ client })(definition);
    await own.drain();

    /** `work` resolves to how many messages or calls it was. */
    const time = async (work) => {
      globalThis.gc();
      await profiled(
        profile && `${profile}-${feature}.cpuprofile`,
        async () => {
          const start = performance.now();
          const count = await work(start);
          figures[feature] = 1000 * (performance.now() - start) / count;
        },
      );
    };
    const stop = new AbortController();
    await FEATURES[feature]({
      api: open(definition),
      own,
      client,
      database,
      name,
      calls,
      signal: stop.signal,
      value: payload(0, bytes),
      backlog: (options) =>
        Array.from(
          { length: messages },
          (_, n) => ({ payload: payload(n, bytes), ...options?.(n) }),
        ),
      all: (work) => time(async () => (assert.equal(await work(), messages), messages)),
      each: (call) =>
        time(async (start) => {
          let n = 0;
          do await call(n++); while (
            n < calls && performance.now() < start + CALLS_MS / part
          );
          return n;
        }),
    });
    stop.abort();
  }
  return figures;
}
