import { defineMessage, PermanentError } from "pgtopic";
import type { Stage } from "../stage.ts";

export const title = "Retention waits for a slow group";
export const summary = "Old messages go, a partition at a time, but never before every group has settled them.";

const Click = defineMessage({ version: 1 });

export default async function ({ client, step, say, check, advance }: Stage): Promise<void> {
  const stored = async (): Promise<number[]> => (await client.topics.read("clicks")).map(({ id }) => id);
  const partitions = async (): Promise<number> => (await client.metrics.get()).topics[0]!.partitions;

  await step("Keep clicks for an hour, four to a partition. Produce nine.");
  await client.topics.register("clicks", { retention: "1h", partitionSize: 4 });
  await client.producer("clicks", Click).produceBatch(
    [1, 2, 3, 4, 5, 6, 7, 8, 9].map((page) => ({ payload: { page } })),
  );
  check("The log has three partitions", await partitions(), 3);

  await step("The group live reads them all. The group archive manages five.");
  await client.consumer("clicks", Click, { group: "live" }).drain(() => {});
  const archive = client.consumer("clicks", Click, { group: "archive" });
  await archive.drain(() => {}, { max: 5 });

  await step("Two hours pass, and upkeep runs. All nine have expired.");
  await advance("2h");
  await client.upkeep.runOnce();
  check("What archive has yet to read stays", await stored(), [6, 7, 8, 9]);
  check("The first partition was dropped whole", await partitions(), 2);
  const warnings = await client.topics.warnings("clicks");
  for (const { message, hint } of warnings) {
    say(message);
    say(hint);
  }
  check("Health names the group", warnings.map(({ code, group }) => [code, group]), [["RETENTION_PINNED", "archive"]]);

  await step("archive catches up, but gives up on #7.");
  const { handled } = await archive.drain(({ id }) => {
    if (id === 7) throw new PermanentError("No such page");
  });
  check("It handles the other three", handled, 3);
  await client.upkeep.runOnce();
  check("The dead letter keeps only itself", await stored(), [7]);

  await step("Discard the dead letter.");
  await client.deadLetters.discard("clicks", "archive", { all: true });
  await client.upkeep.runOnce();
  check("The log is empty", await stored(), []);
  check("Only the partition in use is left", await partitions(), 1);
}
