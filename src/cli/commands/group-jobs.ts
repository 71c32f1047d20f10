import { type Command, Option } from "commander";
import type { GroupCancelTarget, WaitOptions } from "pgtopic";
import { CliError, usageError } from "../errors.ts";
import { count, toJson } from "../format.ts";
import { subcommand } from "../help.ts";
import { withSession } from "../session.ts";
import { duration, wholeNumber } from "../values.ts";

export function addJobs(group: Command): void {
  subcommand(
    group,
    "wait <topic> <group>",
    "Wait until a group has finished a message, and exit with 1 unless it is done",
    "pgtopic group wait renders pdf 1042 --timeout 2m",
  )
    .argument("<id>", "the message's id", wholeNumber(1))
    .option("--timeout <duration>", "then report its state as it is; 0s asks once (default: 30s)", duration)
    .action(
      withSession(
        async ({ client, print, stop }, topic: string, name: string, id: number, { timeout }: WaitOptions) => {
          const outcome = await client.groups.waitFor(topic, name, id, { timeout, signal: stop });
          const { state, ...known } = outcome;
          const lines = Object.entries(known).map(([label, value]) => `${label}: ${toJson(value)}`);
          await print(outcome, [state, ...lines].join("\n"));
          if (state !== "done") {
            throw new CliError("NOT_DONE", `Message ${id} is ${state}`, "`pgtopic topic inspect` tells why.");
          }
        },
      ),
    );

  subcommand(
    group,
    "cancel <topic> <group>",
    "Cancel messages for one group, even if they are running",
    "pgtopic group cancel renders pdf --id 1042",
    "pgtopic group cancel renders pdf --key report-7",
  )
    .addOption(new Option("--id <id>", "this message").argParser(wholeNumber(1)).conflicts("key"))
    .option("--key <key>", "the messages of this key")
    .action(withSession(async ({ client, print }, topic: string, name: string, target: GroupCancelTarget) => {
      if (!("id" in target || "key" in target)) {
        throw usageError("Say which messages to cancel", "Add --id 1042, or --key report-7.");
      }
      const cancelled = await client.groups.cancel(topic, name, target);
      await print({ cancelled }, `Cancelled ${count(cancelled, "message")}.`);
    }));
}
