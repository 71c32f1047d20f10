import type { Cluster } from "./cluster.ts";
import { checkKeyOrder } from "./key-order.ts";
import { readBatches, readLedger } from "./ledger.ts";
import { isSampled, PRODUCERS } from "./plan.ts";

/** Compares what producers were told with what groups did. Retention has emptied the log, so only those count. */
export async function judge(cluster: Cluster, directory: string) {
  const violations = new Map<string, { count: number; first: string }>();
  function fault(kind: string, first: string) {
    if (!violations.has(kind)) violations.set(kind, { count: 0, first });
    violations.get(kind)!.count++;
  }

  const idOf = new Map(PRODUCERS.map((producer) => [producer as string, new Map<number, number>()]));
  const numberOf = new Map<number, number>();
  function seen(id: number, by: string, n: number) {
    const earlier = idOf.get(by)!.get(n);
    if (earlier === id) return;
    if (earlier !== undefined) fault("stored twice", `${by} ${n} has the ids ${earlier} and ${id}`);
    else if (numberOf.has(id)) fault("one id for two messages", `id ${id}`);
    idOf.get(by)!.set(n, earlier ?? id);
    numberOf.set(id, n);
  }

  const handled = new Map<string, Set<number>>();
  let repeats = 0;
  for (const group of ["ordered", "batched"]) {
    const ids = handled.set(group, new Set()).get(group)!;
    for (const [event, , id, by, n] of readLedger(directory, group)) {
      if (id !== undefined) seen(Number(id), by, Number(n));
      if (event === "done" && ids.size === ids.add(Number(id)).size) repeats++;
    }
  }

  const sql = cluster.sql();
  const committed = new Set((await sql`SELECT first FROM outbox`).map(({ first }) => first));
  let uncertain = 0;
  for (const by of PRODUCERS) {
    for (const { first, count, outcome, ids } of readBatches(directory, by)) {
      const stored = Array.from({ length: count }, (_, index) =>
        idOf.get(by)!.has(first + index)).filter(Boolean).length;
      const batch = `the batch of ${by} from ${first}`;
      if (outcome === "tried") uncertain += count;
      if (outcome === "undone" && stored > 0) fault("delivered after a rollback", batch);
      if (stored > 0 && stored < count) fault("part of a batch delivered", batch);
      if (by === "outbox" && committed.has(first) !== stored > 0) fault("apart from its transaction", batch);
      ids.forEach((id, index) => seen(id, by, first + index));
    }
  }

  for (const group of ["batch-effects", "single-effects"]) {
    const ids = handled.set(group, new Set()).get(group)!;
    for (const [text] of await sql`SELECT id FROM effect WHERE by_group = ${group}`.values()) {
      const id = Number(text);
      if (ids.size === ids.add(id).size) fault("an effect happened twice", `id ${id} in ${group}`);
      if (!numberOf.has(id)) fault("lost", `id ${id} reached only ${group}`);
    }
  }
  // By now these are all the messages that were acknowledged, or that any group got.
  for (const [id, n] of numberOf) {
    for (const [group, ids] of handled) {
      const owed = group !== "single-effects" || isSampled(n);
      if (owed !== ids.has(id)) fault(owed ? "lost" : "delivered against a binding", `id ${id} in ${group}`);
    }
  }

  checkKeyOrder(readLedger(directory, "ordered"), numberOf, fault);
  // The library repeats a transaction after a deadlock, so only the server knows of one.
  for (const [report] of cluster.log().matchAll(/deadlock detected.*\n.*/g)) fault("deadlock", report);
  return { violations, stored: numberOf.size, repeats, uncertain };
}
