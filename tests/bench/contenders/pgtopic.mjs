// pgtopic with its default settings, a valibot schema, and a handler that takes one message at a time.

import * as v from "valibot";
import { createClient, defineMessage } from "#pgtopic";

export const Order = defineMessage({
  version: 1,
  schema: v.object({ n: v.number(), customer: v.string(), cents: v.number(), paid: v.boolean(), note: v.string() }),
});

/** Whether a statement calls a topic's function. In 0.2.0 their names have a revision, as in `claim_r2_1`. */
export const isClaim = (text) => /\.claim_(r\d+_)?\d+\b/.test(text);
export const isSettle = (text) => /\.settle_(r\d+_)?\d+\b/.test(text);

export async function connect({ url, pglite, driver, poolSize }) {
  if (pglite) return (await import("#pgtopic/pglite")).pgliteAdapter(pglite);
  if (driver === "pg") {
    const [{ Pool }, { pgAdapter }] = await Promise.all([
      import("pg"),
      import("#pgtopic/pg"),
    ]);
    return pgAdapter(new Pool({ connectionString: url, max: poolSize }));
  }
  const [{ default: postgres }, { postgresAdapter }] = await Promise.all([
    import("postgres"),
    import("#pgtopic/postgres"),
  ]);
  return postgresAdapter(postgres(url, { max: poolSize, onnotice() {} }));
}

/** The same database, which calls `onStatement` for each statement. */
export function countingStatements(database, onStatement) {
  const counting = (db) => (...args) => (onStatement(), db.query(...args));
  return {
    ...database,
    query: counting(database),
    transaction: (fn, options) => database.transaction((tx) => fn({ ...tx, query: counting(tx) }), options),
  };
}

export async function open(target) {
  const database = await connect(target);
  const defaultClient = createClient(database, target.clientOptions);
  const observer = createClient(
    await connect({ ...target, url: target.directUrl, poolSize: 1 }),
  );
  await observer.migrate();

  async function queue(
    name,
    { groups = 1, topic, consumer, results, client = defaultClient } = {},
  ) {
    await observer.topics.register(name, topic);
    const producer = client.producer(name, Order);
    const consumers = Array.from(
      { length: groups },
      (_, index) => client.consumer(name, Order, { group: `group-${index}`, ...results && { results }, ...consumer }),
    );
    // Creates the groups, as the peers' queues are created before the clock starts.
    for (const each of consumers) await each.drain(() => {}, { max: 1 });

    return {
      name,
      consumers,
      produce: (payload) => producer.produce(payload),
      produceBatch: (messages) => producer.produceBatch(messages),
      transact: (payload, beforeCommit) =>
        database.transaction(async (tx) => {
          await producer.produce(payload, { tx });
          await beforeCommit?.();
        }),
      waitFor: async ({ id }) => (await client.groups.waitFor(name, "group-0", id)).result,
      consume(handlers) {
        const stop = new AbortController();
        const running = consumers.map((each, index) =>
          each.consume((message) => handlers[index](message.payload), { signal: stop.signal })
        );
        return async () => {
          stop.abort();
          await Promise.all(running);
        };
      },
      isSettled: async () =>
        (await observer.groups.list(name)).filter(({ lag }) => lag === 0)
          .length === groups,
      stored: async () => (await observer.topics.health(name)).versions[0]?.rows ?? 0,
    };
  }

  async function histories(name) {
    // A baseline of 0.2.0 has no such export.
    const { defineTopic } = await import("#pgtopic");
    const topic = defaultClient.topic(
      defineTopic(name, { types: [Order], indexKeys: true }),
    );
    await topic.register();
    return {
      append: async (key, payloads, expect) =>
        (await topic.append(
          key,
          payloads.map((payload) => ({ type: Order, payload })),
          { expect },
        )).lastId,
      load: async (key) => (await topic.load(key)).messages,
      produceBatch: (messages) =>
        topic.produceBatch(
          messages.map((message) => ({ type: Order, ...message })),
        ),
    };
  }

  return { queue, histories, client: defaultClient, database };
}
