import type { Command } from "commander";
import type { DeadLetter, DeadLetterFilter, DeadLetterSelection } from "pgtopic";
import { usageError } from "../errors.ts";
import { type Columns, count, shorten, toJson } from "../format.ts";
import { subcommand } from "../help.ts";
import { withSession } from "../session.ts";
import { confirm, note } from "../terminal.ts";
import { numberList, time, TIME_FORMS, wholeNumber } from "../values.ts";

const DEFAULT_LIMIT = 100;

const DEAD_LETTER: Columns<DeadLetter> = {
  id: (letter) => letter.id,
  version: (letter) => letter.version,
  key: (letter) => letter.key && shorten(letter.key, 30),
  attempts: (letter) => letter.attempt,
  "failed at": (letter) => letter.failedAt,
  error: (letter) => shorten(letter.error, 60),
  payload: (letter) => shorten(JSON.stringify(letter.payload), 60),
};

export function addDead(program: Command): void {
  const dead = subcommand(
    program,
    "dead",
    "List, redrive and discard a group's dead letters",
    "pgtopic dead list orders billing",
    "pgtopic dead redrive orders billing --all",
  );

  withFilter(subcommand(
    dead,
    "list <topic> <group>",
    `List dead letters in id order, the first ${DEFAULT_LIMIT} by default; --json has their full errors and payloads`,
    "pgtopic dead list orders billing --since 2h",
  )).action(
    withSession(async ({ client, json, printTable }, topic: string, group: string, filter: DeadLetterFilter) => {
      const letters = await client.deadLetters.list(topic, group, { limit: DEFAULT_LIMIT, ...filter });
      await printTable(letters, DEAD_LETTER, "No dead letters.");
      const after = letters.at(-1)?.id;
      if (json || after === undefined) return;
      const next = await client.deadLetters.list(topic, group, { ...filter, after, limit: 1 });
      if (next.length > 0) note(`There are more: add --after ${after}.`);
    }),
  );

  withSelection(subcommand(
    dead,
    "redrive <topic> <group>",
    "Deliver dead letters again, with all their attempts",
    "pgtopic dead redrive orders billing --ids 17,42",
  )).action(withSession(async ({ client, print }, topic: string, group: string, selection: DeadLetterSelection) => {
    const redriven = await client.deadLetters.redrive(topic, group, checked(selection, "redrive"));
    await print({ redriven }, `Redrove ${count(redriven, "dead letter")}.`);
  }));

  withSelection(subcommand(
    dead,
    "discard <topic> <group>",
    "Give dead letters up; their messages stay in the log",
    "pgtopic dead discard orders billing --until 30d --yes",
  ))
    .option("-y, --yes", "do not ask")
    .action(
      withSession(async (session, topic: string, group: string, options: DeadLetterSelection & { yes?: true }) => {
        const { yes, ...selection } = options;
        const which = Object.keys(checked(selection, "discard")).join() === "all" ? "all" : "the chosen";
        await confirm(`discard ${which} dead letters of group ${toJson(group)} in ${session.label}`, yes, session.stop);
        const discarded = await session.client.deadLetters.discard(topic, group, selection);
        await session.print({ discarded }, `Discarded ${count(discarded, "dead letter")}.`);
      }),
    );
}

function withFilter(command: Command): Command {
  return command
    .option("--ids <ids>", "only these messages, separated by commas", numberList)
    .option("--since <time>", `only those that died then or later: ${TIME_FORMS}`, time)
    .option("--until <time>", "only those that died then or earlier", time)
    .option("--after <id>", "only those with a higher id", wholeNumber(0))
    .option("--limit <count>", "at most this many", wholeNumber(1));
}

function withSelection(command: Command): Command {
  return withFilter(command).option("--all", "every dead letter of the group");
}

function checked(selection: DeadLetterSelection, verb: string): DeadLetterSelection {
  if (Object.keys(selection).length > 0) return selection;
  throw usageError(`Say which dead letters to ${verb}`, "Add a filter such as --ids 17,42 or --since 2h, or --all.");
}
