import { defineMessage } from "pgtopic";
import * as v from "valibot";
import type { Stage } from "../stage.ts";

export const title = "Schedules";
export const summary = "A cron expression produces each tick once, however many processes run upkeep.";

const ReportDue = defineMessage({ version: 1, schema: v.object({ report: v.string() }) });

export default async function ({ client, newClient, step, say, check, refused, advance }: Stage): Promise<void> {
  const { schedules } = client;
  const produced = async (): Promise<number> => (await client.topics.read("reports")).length;

  await step("Ask for a sales report every hour.");
  await client.topics.register("reports");
  const hourly = {
    cron: "0 * * * *",
    timezone: "Europe/Berlin",
    topic: "reports",
    type: ReportDue,
    payload: { report: "sales" },
  };
  const { nextRunAt } = await schedules.register("sales", hourly);
  say(`The first tick is at ${nextRunAt!.toISOString()}`);
  await refused(
    "A bad expression is refused at once",
    schedules.register("typo", { ...hourly, cron: "0 25 * * *" }),
    "INVALID_ARGUMENT",
  );

  await step("An hour passes, and three processes run upkeep together.");
  await advance("1h");
  await Promise.all(["web-1", "web-2", "web-3"].map((identity) => newClient({ identity }).upkeep.runOnce()));
  check("The tick is produced once", await produced(), 1);

  await step("Everything is down for six hours.");
  await advance("6h");
  await client.upkeep.runOnce();
  check("Only the newest of the missed ticks is produced", await produced(), 2);

  await step("Pause it for a day, and run it once by hand.");
  await schedules.pause("sales");
  await advance("1d");
  await client.upkeep.runOnce();
  check("A paused schedule produces nothing", await produced(), 2);
  await schedules.runNow("sales");
  check("runNow produces all the same", await produced(), 3);

  await step("Resume it. A group handles ticks like any other message.");
  await schedules.resume("sales");
  await advance("1h");
  await client.upkeep.runOnce();
  const { handled } = await client.consumer("reports", ReportDue, { group: "reporting" }).drain((message) => {
    say(`#${message.id}: the ${message.payload.report} report for ${message.headers["pgtopic-scheduled-at"]}`);
  });
  check("Reports made", handled, 4);
}
