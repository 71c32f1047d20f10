import { type Command, Option } from "commander";
import type { EraseTarget } from "pgtopic";
import { usageError } from "../errors.ts";
import { count, toJson } from "../format.ts";
import { subcommand } from "../help.ts";
import { withSession } from "../session.ts";
import { confirm } from "../terminal.ts";
import { numberList } from "../values.ts";

interface Options {
  key?: string;
  tenant?: string;
  ids?: number[];
  requestedBy?: string;
  dryRun?: true;
  yes?: true;
}

export function addErase(topic: Command): void {
  subcommand(
    topic,
    "erase <topic>",
    "Delete messages for good, with their errors and all else that is stored of them; repeat it if it is interrupted",
    "pgtopic topic erase orders --key customer-7 --dry-run",
    "pgtopic topic erase orders --tenant acme --requested-by dana --yes",
    "pgtopic topic erase orders --ids 17,42",
  )
    .addOption(new Option("--key <key>", "the messages and schedules of this key").conflicts(["tenant", "ids"]))
    .addOption(new Option("--tenant <tenant>", "the messages and schedules of this tenant").conflicts("ids"))
    .option("--ids <ids>", "these messages, separated by commas", numberList)
    .option("--requested-by <name>", "who asked, for the topic's history")
    .option("--dry-run", "only count them")
    .option("-y, --yes", "do not ask")
    .action(withSession(async ({ client, label, print, stop }, name: string, options: Options) => {
      const { requestedBy, dryRun, yes, ...selection } = options;
      if (Object.keys(selection).length === 0) {
        throw usageError("Say which messages to erase", "Add --key customer-7, --tenant acme, or --ids 17,42.");
      }
      const target = selection as EraseTarget;
      if (dryRun || !yes) {
        const found = await client.topics.erase(name, target, { dryRun: true });
        const schedules = (await client.schedules.list()).filter(({ topic, key, tenant }) =>
          topic === name && (key === options.key || tenant === options.tenant)
        ).length;
        const what = count(found, "message") + (schedules > 0 ? ` and ${count(schedules, "schedule")}` : "");
        if (dryRun) {
          return await print({ erased: found }, `Would erase ${what}.`);
        }
        await confirm(`erase ${what} of topic ${toJson(name)} in ${label}`, yes, stop);
      }
      const erased = await client.topics.erase(name, target, { requestedBy });
      await print({ erased }, `Erased ${count(erased, "message")}.`);
    }));
}
