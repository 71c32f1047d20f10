import { type Command, Option } from "commander";
import { registerTopicSql, type Topic, type TopicHealth, type TopicSettings, type TopicSnapshot } from "pgtopic";
import { formatDuration } from "../../util/duration.ts";
import { usageError } from "../errors.ts";
import { cellText, type Columns, count, details, table, toJson } from "../format.ts";
import { subcommand } from "../help.ts";
import { typesText } from "../message-types.ts";
import { SQL_OPTION, withScript } from "../script.ts";
import { type Session, withSession } from "../session.ts";
import { confirm } from "../terminal.ts";
import { duration, retention, wholeNumber } from "../values.ts";
import { addCancel } from "./topic-cancel.ts";
import { addErase } from "./topic-erase.ts";
import { addInspect } from "./topic-inspect.ts";

type SettingOptions = Omit<TopicSettings, "retention"> & { retention?: number | "none"; sql?: true; reuseName?: true };

const SETTINGS: Columns<Omit<Topic, "id">> = {
  name: (topic) => topic.name,
  compacted: (topic) => topic.compacted,
  retention: (topic) => topic.retention === null ? "none" : formatDuration(topic.retention),
  "drop unsettled": (topic) => topic.dropUnsettled,
  "idempotency ttl": (topic) => formatDuration(topic.idempotencyKeyTtl),
  "delivery log": (topic) => topic.deliveryLog,
  "partition size": (topic) => topic.partitionSize,
  "index keys": (topic) => topic.indexKeys,
};
const TOPIC: Columns<Topic> = { id: (topic) => topic.id, ...SETTINGS };

export function addTopic(program: Command): void {
  const topic = subcommand(
    program,
    "topic",
    "Register, inspect, rename and destroy topics",
    "pgtopic topic register orders --retention 7d",
    "pgtopic topic health orders",
  );

  subcommand(topic, "list", "List the topics", "pgtopic topic list --json")
    .action(withSession(async ({ client, printTable }) => printTable(await client.topics.list(), TOPIC, "No topics.")));

  subcommand(topic, "get <topic>", "Show a topic's settings", "pgtopic topic get orders")
    .action(withSession(async (session, name: string) => {
      // For a missing topic `history` throws, with the new name in the hint if it was renamed.
      const found = await session.client.topics.get(name);
      if (found) await printTopic(session, found);
      else await session.client.topics.history(name);
    }));

  withMutableSettings(subcommand(
    topic,
    "register <topic>",
    "Create a topic, or declare its settings anew: those left out return to their defaults",
    "pgtopic topic register orders --retention 7d",
    "pgtopic topic register prices --compacted",
    "pgtopic topic register orders --retention 7d --sql > orders.sql",
  ))
    .option("--compacted", "deliver only each key's current value; fixed at creation")
    .option("--index-keys", "keep each key's messages as a history to load and append to; fixed at creation")
    .option("--partition-size <ids>", "ids in each partition; fixed at creation (default: 1000000)", wholeNumber(1))
    .option("--reuse-name", "create it although another topic was renamed from this name")
    .option(...SQL_OPTION)
    .action(withScript(
      (script, name: string, options: SettingOptions) =>
        registerTopicSql(name, toSettings(options), { ...script, reuseName: options.reuseName }),
      withSession(async (session, name: string, options: SettingOptions) => {
        await printTopic(
          session,
          await session.client.topics.register(name, toSettings(options), { reuseName: options.reuseName }),
        );
      }),
    ));

  withMutableSettings(subcommand(
    topic,
    "alter <topic>",
    "Change only the settings given, until the topic is registered with other settings than before",
    "pgtopic topic alter orders --retention 30d",
  ))
    .option("--no-drop-unsettled", "let retention spare messages that a group has yet to settle")
    .action(withSession(async (session, name: string, options: SettingOptions) => {
      if (Object.keys(options).length === 0) {
        throw usageError("No setting was given", "Add one, as in --retention 30d.");
      }
      await printTopic(session, await session.client.topics.alter(name, toSettings(options)));
    }));

  subcommand(
    topic,
    "rename <topic> <new-name>",
    "Rename a topic; running clients carry on",
    "pgtopic topic rename orders sales",
  )
    .action(withSession(async ({ client, print }, from: string, to: string) => {
      await print(await client.topics.rename(from, to), `Renamed topic ${toJson(from)} to ${toJson(to)}.`);
    }));

  subcommand(topic, "destroy <topic>", "Drop a topic and its groups", "pgtopic topic destroy orders --force --yes")
    .option("--force", "destroy it although it holds messages")
    .option("-y, --yes", "do not ask")
    .action(withSession(async ({ client, label, print, stop }, name: string, options: { force?: true; yes?: true }) => {
      const what = `topic ${toJson(name)}${options.force ? " and all its messages" : ""}`;
      await confirm(`destroy ${what} in ${label}`, options.yes, stop);
      await client.topics.destroy(name, { force: options.force });
      await print({ destroyed: name }, `Destroyed ${what}.`);
    }));

  addCancel(topic);
  addErase(topic);
  addInspect(topic);

  subcommand(
    topic,
    "history <topic>",
    "Show who changed a topic's name or settings, or erased from it",
    "pgtopic topic history orders",
  )
    .action(withSession(async ({ client, printTable }, name: string) => {
      await printTable(await client.topics.history(name), {
        at: (snapshot) => snapshot.declaredAt,
        by: (snapshot) => snapshot.declaredBy,
        change: ({ change, erased }) => erased === undefined ? change : `${change} (${count(erased, "message")})`,
        ...SETTINGS,
        declared: declaredText,
      }, "No history.");
    }));

  subcommand(
    topic,
    "health <topic>",
    "Show which names and versions are still needed, and any warnings",
    "pgtopic topic health orders",
  )
    .action(withSession(async ({ client, print }, name: string) => {
      const health = await client.topics.health(name);
      await print(health, ...healthLines(health));
    }));
}

/** What the latest `register` gave for the settings that an `alter` has changed. */
function declaredText(snapshot: TopicSnapshot): string | null {
  const declared = { ...snapshot, ...snapshot.declared };
  return Object.entries(SETTINGS).filter(([, cell]) => cell(declared) !== cell(snapshot))
    .map(([heading, cell]) => `${heading} ${cellText(cell(declared))}`).join(", ") || null;
}

function withMutableSettings(command: Command): Command {
  return command
    .option("--retention <duration>", "how long messages are kept, or none to keep them for ever", retention)
    .option("--drop-unsettled", "let retention remove messages that a group has yet to settle")
    .option("--idempotency-key-ttl <duration>", "how long an idempotency key is remembered", duration)
    .addOption(
      new Option("--delivery-log <attempts>", "which attempts are recorded").choices(["off", "failures", "all"]),
    );
}

function toSettings({ retention, sql: _sql, reuseName: _reuseName, ...others }: SettingOptions): TopicSettings {
  return { ...others, retention: retention === "none" ? null : retention };
}

function printTopic({ print }: Session, topic: Topic): Promise<void> {
  return print(topic, ...details(topic, TOPIC));
}

function healthLines({ versions, warnings }: TopicHealth): string[] {
  const verdicts = versions.length === 0 ? ["No messages."] : table(versions, {
    version: (health) => typesText([health]),
    status: (health) => health.status,
    rows: (health) => health.rows,
    heads: (health) => health.heads,
    reasons: (health) => health.reasons.join("; "),
  });
  return [...verdicts, ...warnings.flatMap(({ message, hint }) => ["", `warning: ${message}`, `hint: ${hint}`])];
}
