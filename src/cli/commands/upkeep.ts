import { type Command, Option } from "commander";
import { CliError } from "../errors.ts";
import { count, table } from "../format.ts";
import { subcommand } from "../help.ts";
import { type Session, withSession } from "../session.ts";
import { note } from "../terminal.ts";
import { duration } from "../values.ts";

export function addUpkeep(program: Command): void {
  subcommand(
    program,
    "upkeep",
    "Run retention, schedules and the other chores that are due",
    "pgtopic upkeep --timeout 50s",
    "pgtopic upkeep --follow",
  )
    .option("--timeout <duration>", "start no further batch after this long (default: 20s)", duration)
    .addOption(new Option("--follow", "keep running until stopped").conflicts("timeout"))
    .action(
      withSession((session, { follow, timeout }: { follow?: true; timeout?: number }) =>
        follow ? keepRunning(session) : runOnce(session, timeout)
      ),
    );
}

async function keepRunning({ client, json, label, stop }: Session): Promise<void> {
  // The loop would wait out a wrong URL as it does an outage.
  await client.topics.list();
  if (!json) note(`Running upkeep on ${label}. Ctrl-C stops it.`);
  await client.upkeep.run({ signal: stop });
}

async function runOnce({ client, print, stop }: Session, timeout: number | undefined): Promise<void> {
  const result = await client.upkeep.runOnce({ timeout, signal: stop });
  const lines = result.ran.length === 0 ? ["Nothing was due."] : table(result.ran, {
    chore: (run) => run.kind,
    topic: (run) => run.topic,
    count: (run) => run.count,
    error: (run) => run.error,
  });
  await print(result, ...lines, ...result.more ? ["There is work left for another run."] : []);
  stop.throwIfAborted();
  const failed = result.ran.filter((run) => run.error !== null).length;
  if (failed > 0) {
    throw new CliError("CHORE_FAILED", `${count(failed, "chore")} failed`, "Remove the cause, and run it again.");
  }
}
