// The safety checks. Retention has emptied the log, so they compare what producers were told with what groups did.
import { judgeAppends, readSteps } from "./appends.ts";
import type { Cluster } from "./cluster.ts";
import { judgeErasures, readSecrets } from "./erasures.ts";
import { judgeFlow, readFlowTables } from "./flow-verdict.ts";
import { judgeJobs, readJobs } from "./jobs.ts";
import { checkKeyOrder } from "./key-order.ts";
import { judgeLanes, readLaneEffects } from "./lanes.ts";
import { readBatches, readLedger } from "./ledger.ts";
import { isSampled, LEDGER_GROUPS, PRODUCERS, TRANSACTIONAL_GROUPS } from "./plan.ts";
import { judgeRuns, readRuns } from "./workflows.ts";

/** What the application's own transactions wrote. */
export async function readTables(cluster: Cluster) {
  const effects = await cluster.query("SELECT by_group, array_agg(id::integer) AS ids FROM effect GROUP BY 1");
  const outbox = await cluster.query("SELECT producer || ' ' || first AS batch FROM outbox");
  return {
    effects: new Map<string, number[]>(effects.map(({ by_group, ids }) => [by_group, ids])),
    outbox: new Set<string>(outbox.map(({ batch }) => batch)),
    secrets: await readSecrets(cluster),
    steps: await readSteps(cluster),
    lanes: await readLaneEffects(cluster),
    jobs: await readJobs(cluster),
    flow: await readFlowTables(cluster),
    runs: await readRuns(cluster),
  };
}

export interface Evidence {
  /** Holds the ledger. */
  directory: string;
  serverLog: string;
  /** Missing if the database could not be read. */
  tables?: Awaited<ReturnType<typeof readTables>>;
  /** Whether every group settled the whole log. If not, an undelivered message is not known to be lost. */
  drained: boolean;
}

export function judge({ directory, serverLog, tables, drained }: Evidence) {
  const violations = new Map<string, { count: number; first: string }>();
  function report(kind: string, first: string) {
    if (!violations.has(kind)) violations.set(kind, { count: 0, first });
    violations.get(kind)!.count++;
  }

  const idOf = new Map(PRODUCERS.map(({ name }) => [name, new Map<number, number>()]));
  const numberOf = new Map<number, number>();
  function seen(id: number, by: string, n: number) {
    const earlier = idOf.get(by)!.get(n);
    if (earlier === id) return;
    if (earlier !== undefined) report("stored twice", `${by} ${n} has the ids ${earlier} and ${id}`);
    else if (numberOf.has(id)) report("one id for two messages", `id ${id}`);
    idOf.get(by)!.set(n, earlier ?? id);
    numberOf.set(id, n);
  }

  const handled = new Map<string, Set<number>>();
  let redeliveries = 0;
  for (const group of LEDGER_GROUPS) {
    const ids = handled.set(group, new Set()).get(group)!;
    for (const [event, , id, by, n] of readLedger(directory, group)) {
      if (id !== undefined) seen(Number(id), by, Number(n));
      if (event === "done" && ids.size === ids.add(Number(id)).size) redeliveries++;
    }
  }

  let uncertain = 0;
  for (const { name: by, role } of PRODUCERS) {
    for (const { first, count, outcome, ids } of readBatches(directory, by)) {
      const delivered = Array.from({ length: count }, (_, index) => first + index)
        .filter((n) => idOf.get(by)!.has(n)).length;
      const batch = `the batch of ${by} from ${first}`;
      if (outcome === "tried") uncertain += count;
      if (outcome === "rolled-back" && delivered > 0) report("delivered after a rollback", batch);
      if (drained && delivered > 0 && delivered < count) report("part of a batch delivered", batch);
      if (role === "outbox" && tables) {
        const committed = tables.outbox.has(`${by} ${first}`);
        if (committed ? drained && delivered === 0 : delivered > 0) report("not atomic with its transaction", batch);
      }
      ids.forEach((id, index) => seen(id, by, first + index));
    }
  }

  for (const group of tables ? TRANSACTIONAL_GROUPS : []) {
    const ids = handled.set(group, new Set()).get(group)!;
    for (const id of tables!.effects.get(group) ?? []) {
      if (ids.size === ids.add(id).size) report("an effect happened twice", `id ${id} in ${group}`);
      if (drained && !numberOf.has(id)) report("lost", `id ${id} reached only ${group}`);
    }
  }
  // `numberOf` now has every message that was acknowledged or delivered.
  for (const [id, n] of numberOf) {
    for (const [group, ids] of handled) {
      const expected = group !== "single-effects" || isSampled(n);
      if (drained && expected && !ids.has(id)) report("lost", `id ${id} in ${group}`);
      if (!expected && ids.has(id)) report("delivered against a binding", `id ${id} in ${group}`);
    }
  }

  checkKeyOrder(readLedger(directory, "ordered"), numberOf, report);
  if (tables) judgeErasures(directory, tables.secrets, report);
  if (tables) judgeAppends(directory, tables.steps, report);
  if (tables) judgeLanes(directory, tables.lanes, drained, report);
  if (tables) judgeJobs(directory, tables.jobs, report);
  if (tables) judgeFlow(directory, tables.flow, drained, report);
  if (tables) judgeRuns(directory, tables.runs, report);
  // The library retries after a deadlock, so only the server's log shows one.
  for (const [lines] of serverLog.matchAll(/deadlock detected.*\n.*/g)) report("deadlock", lines);
  return { violations, stored: numberOf.size, redeliveries, uncertain };
}
