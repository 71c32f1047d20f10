import { defineMessage } from "pgtopic";
import * as v from "valibot";
import type { Stage } from "../stage.ts";

export const title = "Compaction and kv";
export const summary = "A compacted topic keeps one current value for each key, and can be used as a map.";

const Stock = defineMessage({ version: 1, schema: v.number() });

export default async function ({ client, step, check }: Stage): Promise<void> {
  await step("Set three keys, and one of them again.");
  await client.topics.register("stock", { compacted: true });
  const stock = client.kv("stock", Stock);
  await stock.set("tea", 10);
  await stock.set("jam", 4);
  await stock.set("cake", 1);
  await stock.set("tea", 9);
  check("The later row supersedes the earlier", await stock.get("tea"), 9);

  await step("Two updates at once. Each reads the value under the key's lock.");
  const sellOne = (count = 0): number => count - 1;
  await Promise.all([stock.update("jam", sellOne), stock.update("jam", sellOne)]);
  check("Neither is lost", await stock.get("jam"), 2);

  await step("Deleting a key writes a tombstone.");
  await stock.delete("cake");
  check("What is left", await stock.list(), [{ key: "jam", value: 2 }, { key: "tea", value: 9 }]);

  await step("A new group builds a cache from the start of the log.");
  const received: [string | null, number | null][] = [];
  await client.consumer("stock", Stock, { group: "cache", tombstones: true })
    .drain(({ key, payload }) => received.push([key, payload]));
  check("It gets only each key's winner", received, [["tea", 9], ["jam", 2], ["cake", null]]);
  check("Superseded rows that it skipped", (await client.groups.list("stock"))[0]?.skipped, 4);
}
