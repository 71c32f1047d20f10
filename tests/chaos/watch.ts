import type { Cluster } from "./cluster.ts";
import { Violation } from "./failures.ts";
import type { Fleet } from "./fleet.ts";
import { readBatches, readLedger } from "./ledger.ts";
import { FLOW, GROUPS, LEDGER_GROUPS, PRODUCER_ROLES, producerName, PRODUCERS, SITES, sleep } from "./plan.ts";

/** Far longer than any recovery takes. It only keeps a stuck run from hanging. */
const TIMEOUT_MS = 90_000;

/** The liveness checks. They only observe. */
export function watchRun(cluster: Cluster, fleet: Fleet, directory: string) {
  /** The id up to which every group has settled. */
  let settled = 0;
  async function readCursors() {
    const rows = await cluster.query(`SELECT committed, (
        SELECT 1000 * date_part('epoch', now() - created_at) FROM pgtopic.message_log_1 WHERE id > committed ORDER BY id LIMIT 1
      ) AS lag_ms FROM pgtopic.cursor_1`);
    if (rows.length < GROUPS.length) return;
    settled = Math.min(...rows.map(({ committed }) => Number(committed)));
    fleet.reportLag(Math.max(...rows.map(({ lag_ms }) => lag_ms ?? 0)));
  }

  // A failure here is a rig error, which `until` throws.
  let lastPoll = Promise.resolve();
  void (async () => {
    for (;; await sleep(200)) await (lastPoll = readCursors()).catch(() => {});
  })();

  async function until(what: string, condition: () => unknown) {
    for (const deadline = Date.now() + TIMEOUT_MS;; await sleep(200)) {
      await lastPoll;
      const met = await condition();
      fleet.assertAlive();
      if (met) return;
      if (Date.now() > deadline) throw new Violation(`Work did not resume: timed out waiting until ${what}`);
    }
  }

  /** The timeout restarts whenever the slowest group advances, so that a slow machine does not fail the run. */
  async function caughtUp(id: number) {
    while (settled < id) {
      const from = settled;
      await until(`every group has settled past id ${from}`, () => settled > from);
    }
  }

  const acknowledged = (producer: string) =>
    readBatches(directory, producer).filter(({ outcome }) => outcome === "acknowledged");

  /** How many messages each site has handled in each group, by "site group". */
  async function countHandled() {
    const rows = await cluster.query(
      "SELECT by_site || ' ' || by_group AS pair, count(*)::integer FROM effect GROUP BY 1",
    );
    const counts = new Map<string, number>(rows.map(({ pair, count }) => [pair, count]));
    for (const group of [...LEDGER_GROUPS, "limited"]) {
      for (const [event, name] of readLedger(directory, group)) {
        const pair = `${name.split("-", 1)} ${group}`;
        if (event === "done") counts.set(pair, (counts.get(pair) ?? 0) + 1);
      }
    }
    return counts;
  }

  return {
    until,
    acknowledged: () => PRODUCERS.flatMap(({ name }) => acknowledged(name)).reduce((sum, { count }) => sum + count, 0),

    /** Waits until each producer that is not frozen has stored a new batch, and every group has settled those. */
    async resumed() {
      const producers = fleet.inRoles(PRODUCER_ROLES).filter(({ frozen }) => !frozen).map(producerName);
      const ids = await Promise.all(producers.map(async (producer) => {
        const before = readBatches(directory, producer).at(-1)?.first ?? -1;
        let batch: { ids: number[] } | undefined;
        await until(`${producer} stores a batch`, () => batch = acknowledged(producer).find((b) => b.first > before));
        return batch!.ids.at(-1)!;
      }));
      await caughtUp(Math.max(...ids));
    },

    /** A group catches up even if one site's consumers are stuck, so this waits for each of them. */
    async bothSitesConsume() {
      const before = await countHandled();
      let now = before;
      for (const pair of SITES.flatMap((site) => [...GROUPS, "limited"].map((group) => `${site} ${group}`))) {
        const hasGrown = () => (now.get(pair) ?? 0) > (before.get(pair) ?? 0);
        await until(`the ${pair} consumers handle a message`, async () => {
          if (!hasGrown()) now = await countHandled();
          return hasGrown();
        });
      }
    },

    /** Waits until the groups of flow.ts that run all the time have handled what is in the log now. */
    async flowCaughtUp() {
      const [last] = await cluster.query(`SELECT max(id) AS id FROM pgtopic.message_log_${FLOW.id}`);
      const behind = `SELECT FROM pgtopic.cursor_${FLOW.id} c JOIN pgtopic.consumer_group g ON g.id = c.group_id
        WHERE g.name <> 'late' AND (committed < $1
          OR EXISTS (SELECT FROM pgtopic.delivery_${FLOW.id} WHERE group_id = g.id AND message_id <= $1))`;
      const hasCaughtUp = async () => (await cluster.query(behind, [last.id])).length === 0;
      await until(`the groups of ${FLOW.topic} have handled id ${last.id}`, hasCaughtUp);
    },

    /** Call it once the producers have stopped. */
    async drained() {
      // A produce that the proxy delayed can still commit after its process has stopped.
      for (;;) {
        const [last] = await cluster.query("SELECT coalesce(max(id), 0) AS id FROM pgtopic.message_log_1");
        if (settled >= Number(last.id)) return;
        await caughtUp(Number(last.id));
      }
    },
  };
}

export type Watch = ReturnType<typeof watchRun>;
