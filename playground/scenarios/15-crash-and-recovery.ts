import { defineMessage } from "pgtopic";
import type { Stage } from "../stage.ts";

export const title = "A crash and its recovery";
export const summary = "A consumer that dies leaves only a lease. When that expires, another takes its messages.";

const Job = defineMessage({ version: 1 });

export default async function ({ client, newClient, step, check, refused, advance }: Stage): Promise<void> {
  const options = { group: "workers", lease: "30s" } as const;
  const committed = async (): Promise<number | undefined> => (await client.groups.list("jobs"))[0]?.committed;

  await step("Produce six jobs.");
  await client.topics.register("jobs");
  await client.producer("jobs", Job).produceBatch([..."abcdef"].map((payload) => ({ payload })));

  // To the database, a killed process and a pull that is never settled look the same.
  await step("One worker leases three, and is not heard from again.");
  const crashed = newClient().consumer("jobs", Job, options);
  const { lease } = await crashed.pull({ max: 3 });

  await step("Another worker does the rest.");
  const survivor = newClient().consumer("jobs", Job, options);
  const done: number[] = [];
  await survivor.drain(({ id }) => done.push(id));
  check("Done", done, [4, 5, 6]);
  check("committed stays below the open lease", await committed(), 0);

  await step("The lease expires.");
  await advance("31s");

  await step("The next claim takes its messages over.");
  await survivor.drain(({ id }) => done.push(id));
  check("Nothing is lost", done, [4, 5, 6, 1, 2, 3]);
  check("committed reaches the end", await committed(), 6);

  await step("Suppose the first worker was only frozen, and wakes up.");
  const late = crashed.settle(lease!, { failed: [{ id: 1, error: "Too late", permanent: true }] });
  await refused("It can change nothing", late, "LEASE_LOST");
}
