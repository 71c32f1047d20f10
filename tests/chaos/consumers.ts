import type { Client, Message, Queryable } from "pgtopic";
import type { RemoteClient } from "pgtopic/remote";
import { consumeBesideFailingKeys } from "./failing-keys.ts";
import { openLedger } from "./ledger.ts";
import { Event, LEASE_MS, type Site, sleep, TOPIC } from "./plan.ts";

type Received = Message<{ by: string; n: number }>;

const describe = ({ id, payload }: Received) => `${id} ${payload.by} ${payload.n}`;
/** One first attempt in two hundred fails. */
const fails = ({ id, attempt }: Received) => attempt === 1 && Math.imul(id, 2654435761) >>> 0 < 2 ** 32 / 200;

export const SHARED = { lease: LEASE_MS, timeout: 2000, pollInterval: 200, retry: { attempts: 100, backoff: 10 } };

export interface ConsumerOptions {
  name: string;
  site: Site;
  directory: string;
  /** The groups that this process consumes over HTTP. */
  remote?: { ordered?: RemoteClient; batched?: RemoteClient };
}

/** Runs a consumer of each group, and upkeep. `name` identifies this process. */
export async function consume(client: Client, options: ConsumerOptions, signal: AbortSignal) {
  const { name, site, directory, remote } = options;
  const [ordered, batched] = [openLedger(directory, "ordered"), openLedger(directory, "batched")];
  const transactional = { ...SHARED, transactional: true, concurrency: 2 } as const;
  const addEffects = (tx: Queryable, group: string, messages: readonly Received[]) =>
    tx.query("INSERT INTO effect SELECT $1, $2, unnest(string_to_array($3, ',')::bigint[])", [
      group,
      site,
      messages.map(({ id }) => id).join(),
    ]);

  await Promise.all([
    (remote?.ordered ?? client).consumer(TOPIC, Event, { ...SHARED, group: "ordered" }).consume(async (message) => {
      ordered(`start ${name} ${describe(message)}`);
      // Handlers take some time, so that a fault finds work that is done and not yet settled.
      if (message.id % 10 === 0) await sleep(message.id % 100 === 0 ? 40 : 2);
      ordered(`${fails(message) ? "fail" : "done"} ${name} ${describe(message)}`);
      if (fails(message)) throw new Error("Once");
    }, { signal }),

    (remote?.batched ?? client).consumer(TOPIC, Event, { ...SHARED, group: "batched", ordering: "none" }).consume({
      async batch(messages, { fail }) {
        for (const message of messages.filter(fails)) fail(message, new Error("Once"));
        const done = messages.filter((message) => !fails(message));
        if (done.length > 0) batched(...done.map((message) => `done ${name} ${describe(message)}`));
        await sleep(100);
      },
    }, { signal }),

    client.consumer(TOPIC, Event, { ...transactional, group: "batch-effects", ordering: "none" }).consume({
      async batch(messages, { tx, fail }) {
        await addEffects(tx, "batch-effects", messages);
        for (const message of messages.filter(fails)) fail(message, new Error("After its write"));
      },
    }, { signal }),

    client.consumer(TOPIC, Event, { ...transactional, group: "single-effects", bindings: ["sampled"] }).consume(
      async (message, { tx }) => {
        await addEffects(tx, "single-effects", [message]);
        if (fails(message)) throw new Error("After its write");
      },
      { signal },
    ),

    consumeBesideFailingKeys(client, directory, signal),
  ]);
}
