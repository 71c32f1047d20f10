import { setImmediate } from "node:timers/promises";
import type { Command } from "commander";
import type { Position, ReadOptions, StoredMessage } from "pgtopic";
import { LIMITS } from "../../model/limits.ts";
import { subcommand } from "../help.ts";
import { messageLine } from "../message-line.ts";
import { nameList } from "../message-types.ts";
import { type Session, withSession } from "../session.ts";
import { unlessAborted } from "../stop.ts";
import { writeLine } from "../terminal.ts";
import { numberList, position, TIME_FORMS, wholeNumber } from "../values.ts";

interface Options {
  from?: Position;
  key?: string;
  name?: (string | null)[];
  tenant?: string;
  versions?: number[];
  max?: number;
  follow: boolean;
}

const PAGE = { limit: 1000, maxBytes: LIMITS.tailPageBytes };

export function addTail(program: Command): void {
  subcommand(
    program,
    "tail <topic>",
    "Print messages as they arrive, with no group and no effect on any",
    "pgtopic tail orders",
    "pgtopic tail orders --from 15m --key customer-7",
    "pgtopic tail orders --no-follow > orders.jsonl",
  )
    .option("--from <position>", `earliest, latest (the default), a message id, ${TIME_FORMS}`, position)
    .option("--key <key>", "only messages with this key")
    .option("--name <name>", "only messages with this name; may be repeated", nameList)
    .option("--tenant <tenant>", "only this tenant's messages")
    .option("--versions <versions>", "only these versions, separated by commas", numberList)
    .option("--max <count>", "stop after this many", wholeNumber(1))
    .option("--no-follow", "stop at the end of the log, and start at the earliest by default")
    .action(withSession(tail));
}

async function tail(session: Session, topic: string, options: Options): Promise<void> {
  const { from, key, name: names, tenant, versions, max = Infinity, follow } = options;
  const { client, json, stop } = session;
  const filter = { from, key, tenant, name: onlyOne(names), version: onlyOne(versions) };
  const source = follow
    ? await client.topics.tail(topic, { ...filter, signal: stop })
    : storedPages(session, topic, filter);
  const isWanted = ({ name, version }: StoredMessage): boolean =>
    names?.includes(name) !== false && versions?.includes(version) !== false;
  let left = max;
  try {
    for await (const next of source) {
      const lines = [next].flat().filter(isWanted).slice(0, left).map((message) => messageLine(message, json));
      if (lines.length > 0) await unlessAborted(writeLine(lines.join("\n")), stop);
      if ((left -= lines.length) === 0) return;
    }
  } catch (error) {
    // A stop is how following ends, but it leaves an export incomplete.
    if (!follow || error !== stop.reason) throw error;
  }
}

/** The database filters by one value. Several are filtered here. */
function onlyOne<Value>(values: Value[] | undefined): Value | undefined {
  return values?.length === 1 ? values[0] : undefined;
}

async function* storedPages({ client }: Session, topic: string, filter: ReadOptions): AsyncGenerator<StoredMessage[]> {
  for (let from = filter.from ?? "earliest";;) {
    const page = await client.topics.read(topic, { ...filter, ...PAGE, from });
    if (page.length === 0) return;
    yield page;
    // Neither PGlite nor a file makes the process wait, and only a wait lets a signal in.
    await setImmediate();
    from = { id: page.at(-1)!.id + 1 };
  }
}
