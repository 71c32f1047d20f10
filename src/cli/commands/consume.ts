import type { Command } from "commander";
import { defineMessage, type HandlerContext, type Message, type Position, RetryLater } from "pgtopic";
import { toJson } from "../format.ts";
import { subcommand } from "../help.ts";
import { messageLine } from "../message-line.ts";
import { type Session, withSession } from "../session.ts";
import { unlessAborted } from "../stop.ts";
import { note, writeLine } from "../terminal.ts";
import { numberList, position, textList, TIME_FORMS, wholeNumber } from "../values.ts";
import { findGroup } from "./group.ts";

interface Options {
  group: string;
  versions?: number[];
  binding?: string[];
  start?: Position;
  max?: number;
  drain?: boolean;
}

export function addConsume(program: Command): void {
  subcommand(
    program,
    "consume <topic>",
    "Print a group's messages, settling each once it is written",
    "pgtopic consume orders --group billing",
    "pgtopic consume orders --group export --drain >> orders.jsonl",
    "pgtopic consume orders --group eu --binding 'eu.#' --start latest --max 10",
  )
    .requiredOption("-g, --group <name>", "the consumer group, which is created if it is new")
    .option("--versions <versions>", "separated by commas (default: the group's, or the topic's)", numberList)
    .option("--binding <pattern>", "a routing-key pattern; may be repeated (default: the group's, or all)", textList)
    .option(
      "--start <position>",
      `for a new group: earliest (the default), latest, a message id, ${TIME_FORMS}`,
      position,
    )
    .option("--max <count>", "stop after this many", wholeNumber(1))
    .option("--drain", "stop when nothing more is due")
    .action(withSession(consume));
}

async function consume(session: Session, topic: string, options: Options): Promise<void> {
  const { client, json, stop } = session;
  const { group, start, max = Infinity } = options;
  // Looking in on an application's group must not change what that group receives.
  const existing = await findGroup(session, topic, group);
  const versions = options.versions ?? existing?.versions ?? await versionsIn(session, topic);
  const consumer = client.consumer(topic, versions.map((version) => defineMessage({ version })), {
    group,
    start,
    bindings: options.binding ?? existing?.bindings,
    batchSize: Math.min(max, 1000),
    concurrency: 1,
    tombstones: true,
    // A reader that pauses, as a pager does, is no fault of the message.
    timeout: "3650d",
    stopTimeout: "1s",
    upkeep: session.embedded,
  });
  if (!json) {
    if (!existing) note(`New group ${toJson(group)} receives version ${versions.join(", ")}, and skips any other.`);
    if (existing && start) note("--start has no effect on a group that exists. `pgtopic group seek` moves it.");
    if (existing?.paused) note("The group is paused, and receives nothing until `pgtopic group resume`.");
  }

  const ending = new AbortController();
  const end = (): void => ending.abort();
  stop.throwIfAborted();
  stop.addEventListener("abort", end);
  let written = 0;
  let writeError: unknown;

  async function write(message: Message, { signal }: HandlerContext): Promise<void> {
    try {
      await unlessAborted(writeLine(messageLine(message, json)), signal);
    } catch (error) {
      if (!signal.aborted) {
        writeError = error;
        end();
      }
      // The message goes back, and uses no attempt.
      throw new RetryLater(0);
    }
    if (++written === max) end();
  }

  await consumer[options.drain ? "drain" : "consume"](write, { signal: ending.signal });
  if (writeError) throw writeError;
  if (options.drain) stop.throwIfAborted();
}

async function versionsIn({ client }: Session, topic: string): Promise<number[]> {
  const { versions } = await client.topics.health(topic);
  return versions.length > 0 ? versions.map(({ version }) => version) : [1];
}
