import { defineMessage } from "pgtopic";
import * as v from "valibot";
import type { Stage } from "../stage.ts";

export const title = "Version skipping";
export const summary = "Versions share one log. A group receives the rows of its own version, and skips the rest.";

const PriceV1 = defineMessage({ version: 1, schema: v.object({ usd: v.number() }) });
const PriceV2 = defineMessage({ version: 2, schema: v.object({ cents: v.number() }) });

export default async function ({ client, step, say, check }: Stage): Promise<void> {
  await step("An old and a new producer write to the same topic.");
  await client.topics.register("prices");
  const oldProducer = client.producer("prices", PriceV1);
  const newProducer = client.producer("prices", PriceV2);
  await oldProducer.produce({ usd: 4.5 });
  await newProducer.produce({ cents: 300 });
  await oldProducer.produce({ usd: 2 });
  await newProducer.produce({ cents: 125 });
  await newProducer.produce({ cents: 980 });
  const log = await client.topics.read("prices");
  check("Each row has its type's version", log.map((row) => row.version), [1, 2, 1, 2, 2]);

  await step("A group that knows only v1 reads the log.");
  const usd: number[] = [];
  await client.consumer("prices", PriceV1, { group: "old-app" })
    .drain(({ payload }) => usd.push(payload.usd));
  check("It gets the v1 rows", usd, [4.5, 2]);

  await step("A group that knows only v2 reads the same log.");
  const cents: number[] = [];
  await client.consumer("prices", PriceV2, { group: "new-app" })
    .drain(({ payload }) => cents.push(payload.cents));
  check("It gets the v2 rows", cents, [300, 125, 980]);

  await step("The other rows passed under each cursor, and never left the database.");
  const groups = await client.groups.list("prices");
  for (const { name, skipped } of groups) say(`${name} skipped ${skipped} rows`);
  check("Both cursors are at the end", groups.map((group) => group.committed), [5, 5]);
  check("Rows skipped by new-app and old-app", groups.map((group) => group.skipped), [2, 3]);
  check("Skipping is not failing", groups.map((group) => group.retrying + group.dead), [0, 0]);
}
