import { type Database, defineMessage, type Queryable } from "pgtopic";
import type { Stage } from "../stage.ts";

export const title = "Rename locking";
export const summary = "A rename locks both names in one fixed order, so opposite renames cannot deadlock.";

const Order = defineMessage({ version: 1 });

export default async function (stage: Stage): Promise<void> {
  const { client, newClient, database, schema, step, say, check, refused, until } = stage;

  await step("Rename a topic that is in use.");
  await client.topics.register("orders");
  const producer = client.producer("orders", Order);
  await producer.produce("before");
  await client.topics.rename("orders", "purchases");
  await producer.produce("after");
  const log = await client.topics.read("purchases");
  check("The producer carries on", log.map((message) => message.payload), ["before", "after"]);
  await refused("The old name points to the new one", client.topics.read("orders"), "TOPIC_NOT_FOUND");

  await step("Rename it back, and watch pg_locks from inside the transaction.");
  const backwards = await lockOrder("purchases", "orders");
  await step("Now the opposite rename.");
  const forwards = await lockOrder("orders", "purchases");
  check("It locks both names", forwards.toSorted(), ["orders", "purchases"]);
  check("Both directions lock in the same order", forwards, backwards);

  if (!stage.server) return stage.needsServer("Racing the two renames takes two connections, and PGlite has one.");

  await step("Race them: hold one rename at its first lock, and start the opposite one.");
  let opposite: Promise<unknown> | undefined;
  const slow = newClient(
    {},
    afterEachLock(async (tx) => {
      if (opposite) return;
      opposite = client.topics.rename("orders", "purchases");
      await until(async () => (await locks(tx, "NOT granted")).length > 0);
      check("The opposite rename waits for that same lock", await locks(tx, "NOT granted"), [forwards[0]]);
      check("and holds none, so there is no cycle", await locks(tx, "granted"), [forwards[0]]);
    }),
  );
  await slow.topics.rename("purchases", "orders");
  await opposite;
  const names = (await client.topics.history("purchases")).map((snapshot) => snapshot.name);
  check("Both finish, one after the other", names.slice(-2), ["orders", "purchases"]);

  /** Renames the topic, and returns the names in the order in which their locks appeared. */
  async function lockOrder(from: string, to: string): Promise<string[]> {
    const held = new Set<string>();
    const watched = afterEachLock(async (tx) => {
      for (const name of await locks(tx, "granted")) held.add(name);
      say(`${from} → ${to} holds: ${[...held].join(", ")}`);
    });
    await newClient({}, watched).topics.rename(from, to);
    return [...held];
  }

  /** A name's lock is an advisory lock on a hash of the name. */
  async function locks(tx: Queryable, state: "granted" | "NOT granted"): Promise<string[]> {
    const { rows } = await tx.query<{ name: string }>(
      `SELECT name FROM pg_locks, unnest(ARRAY['orders', 'purchases']) name
       WHERE locktype = 'advisory' AND ${state} AND (classid::bigint << 32 | objid::bigint)
         = hashtextextended('pgtopic:${schema}:topic:' || name, 0)`,
    );
    return rows.map((row) => row.name);
  }

  /** The same database, but a transaction calls `watch` each time it has taken a lock. */
  function afterEachLock(watch: (tx: Queryable) => Promise<void>): Database {
    return {
      ...database,
      transaction: (work) =>
        database.transaction((tx) =>
          work({
            native: tx.native,
            async query<Row>(text: string, params?: unknown[]): Promise<{ rows: Row[] }> {
              const result = await tx.query<Row>(text, params);
              if (text.includes("pg_advisory_xact_lock")) await watch(tx);
              return result;
            },
          })
        ),
    };
  }
}
