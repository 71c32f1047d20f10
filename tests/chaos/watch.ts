import type { Cluster } from "./cluster.ts";
import type { Fleet } from "./fleet.ts";
import { readBatches } from "./ledger.ts";
import { GROUPS, type ProducerName, PRODUCERS, sleep } from "./plan.ts";

/** Far more than any recovery takes. It only keeps a run that is stuck from hanging. */
const PATIENCE_MS = 90_000;

/** Waits for signs that work goes on, and does nothing to help it. */
export function watchRun(cluster: Cluster, fleet: Fleet, directory: string) {
  async function until(what: string, condition: () => unknown) {
    for (const deadline = Date.now() + PATIENCE_MS; !await condition(); await sleep(200)) {
      if (fleet.failures.length > 0) throw new Error(fleet.failures.join("; "));
      if (Date.now() > deadline) throw new Error(`Work did not resume: waited in vain until ${what}`);
    }
  }

  const acknowledged = (producer: ProducerName) =>
    readBatches(directory, producer).filter(({ outcome }) => outcome === "acknowledged");

  /** The id up to which every group has settled. The run's own connection shares in the faults. */
  let settled = 0;
  const isSettled = (id: number) => settled >= id;
  void (async () => {
    for (;; await sleep(200)) {
      const rows = await cluster.sql()`SELECT committed FROM pgtopic.cursor_1`.catch(() => []);
      if (rows.length < GROUPS.length) continue;
      settled = Math.min(...rows.map(({ committed }) => Number(committed)));
      fleet.report(settled);
    }
  })();

  return {
    until,
    isSettled,
    acknowledged: () => PRODUCERS.flatMap(acknowledged).reduce((sum, { count }) => sum + count, 0),

    async within(what: string, work: Promise<unknown>) {
      let done = false;
      void work.then(() => done = true);
      await until(what, () => done);
    },

    /** Each producer that is not frozen stores a new batch, and every group settles those. */
    async resumed() {
      const awake = PRODUCERS.filter((name) => !fleet.members.some(({ role, frozen }) => role === name && frozen));
      const ids = await Promise.all(awake.map(async (producer) => {
        const before = readBatches(directory, producer).at(-1)?.first ?? -1;
        let batch: { ids: number[] } | undefined;
        await until(`${producer} stores a batch`, () => batch = acknowledged(producer).find((b) => b.first > before));
        return batch!.ids.at(-1)!;
      }));
      await until("every group has caught up", () => isSettled(Math.max(...ids)));
    },
  };
}

export type Watch = ReturnType<typeof watchRun>;
