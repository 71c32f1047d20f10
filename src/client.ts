/** Wires the parts together. */
import type { TopicDefinition } from "./app/definition.ts";
import type { TypedGroup } from "./app/group.ts";
import { type AppHost, createTopic, type TypedTopic } from "./app/topic.ts";
import { createWorker, type GroupWorker } from "./app/worker.ts";
import { appendOf, withInternals } from "./client-internals.ts";
import { type ClientOptions, createContext } from "./client-options.ts";
import { type Consumer, createConsumer, type MessageOf } from "./consume/consumer.ts";
import type { HandlerContext, TransactionalContext } from "./consume/handler.ts";
import { checkConsumer, type ConsumerOptions } from "./consume/options.ts";
import { TransactionalRunner } from "./consume/runners/transactional.ts";
import { cancelForGroup } from "./groups/cancel.ts";
import { createDeadLetters, type DeadLetters } from "./groups/dead-letters.ts";
import { type Group, listGroups } from "./groups/list.ts";
import { deleteGroup, limitGroup, setPaused } from "./groups/operate.ts";
import { type ReplayOptions, replaySkipped } from "./groups/replay-skipped.ts";
import { createRetries, type Retries } from "./groups/retries.ts";
import { seekGroup, type SeekOptions, type SeekPreview } from "./groups/seek.ts";
import { type TenantsOptions, type WaitingTenant, waitingTenants } from "./groups/tenants.ts";
import { createWaitFor } from "./groups/wait-for.ts";
import type { Database, Transaction } from "./model/database.ts";
import { invalidArgument } from "./model/errors.ts";
import type { GroupLimits } from "./model/group-limits.ts";
import { Lifetime } from "./model/lifetime.ts";
import type { StoredMessage } from "./model/message.ts";
import type { AnyMessageType, MessageType } from "./model/message-type.ts";
import { MigrationWait } from "./model/migration-wait.ts";
import type { GroupCancelTarget, Outcome, WaitOptions } from "./model/outcome.ts";
import type { Position } from "./model/position.ts";
import type { GroupStore } from "./model/store.ts";
import { namingRefusals } from "./model/transaction-needed.ts";
import { type TopicHealth, topicHealth } from "./observe/health.ts";
import { type InspectedMessage, inspectMessages, type InspectTarget } from "./observe/inspect.ts";
import { createMetrics, type Metrics } from "./observe/metrics.ts";
import type { HealthWarning } from "./observe/warning.ts";
import { listWarnings } from "./observe/warnings.ts";
import type { Context } from "./postgres/context.ts";
import { migrate } from "./postgres/install/migrate.ts";
import { RELEASE, RELEASE_WITHOUT_SQL } from "./postgres/install/release.ts";
import { getTopic, listTopics } from "./postgres/lookup.ts";
import type { SqlClaim } from "./postgres/store/claim.ts";
import { IdlePoll } from "./postgres/store/idle-poll.ts";
import { sqlStore } from "./postgres/store/sql-store.ts";
import { Wakeups } from "./postgres/store/wakeups.ts";
import type { Topic, TopicSettings } from "./postgres/topic-settings.ts";
import { payloadHost } from "./produce/entry.ts";
import { createKv, type Kv } from "./produce/kv.ts";
import { createProducer, type Producer, type ProducerDefaults } from "./produce/producer.ts";
import { createSchedules, type Schedules } from "./schedules/schedules.ts";
import { cancelMessages, type CancelOptions, type CancelTarget } from "./topics/cancel.ts";
import { type DestroyOptions, destroyTopic } from "./topics/destroy.ts";
import { eraseMessages, type EraseOptions, type EraseTarget } from "./topics/erase.ts";
import { topicHistory, type TopicSnapshot } from "./topics/history.ts";
import { type ReadOptions, readTopic } from "./topics/read.ts";
import { alterTopic, type RegisterOptions, registerTopic } from "./topics/register.ts";
import { renameTopic } from "./topics/rename.ts";
import { type RepairedSequence, repairSequences } from "./topics/repair.ts";
import { tail, type TailOptions } from "./topics/tail.ts";
import { createUpkeep, type Upkeep } from "./upkeep/upkeep.ts";

export interface Topics {
  /**
   * Creates the topic, or gives it these settings. A mutable setting that is left out returns to its default. The same
   * declaration as last time changes nothing.
   */
  register(name: string, settings?: TopicSettings, options?: RegisterOptions): Promise<Topic>;
  /** Changes only the settings given, until a `register` declares something new. */
  alter(name: string, patch: TopicSettings): Promise<Topic>;
  /** Running producers and consumers carry on. To register the old name again takes `reuseName`. */
  rename(from: string, to: string): Promise<Topic>;
  get(name: string): Promise<Topic | undefined>;
  list(): Promise<Topic[]>;
  /** Drops the topic's tables. If it is interrupted, call it again. */
  destroy(name: string, options?: DestroyOptions): Promise<void>;
  /** Oldest first. */
  history(name: string): Promise<TopicSnapshot[]>;
  /** Messages as they are stored, with no group involved. */
  read(name: string, options?: ReadOptions): Promise<StoredMessage[]>;
  /** Follows the log, with no group, and never skips a message that commits late. Resolves once `from` is fixed. */
  tail(name: string, options?: TailOptions): Promise<AsyncIterableIterator<StoredMessage>>;
  /** Cancels messages that are not due yet, for every group. Resolves to how many. */
  cancel(name: string, target: CancelTarget, options?: CancelOptions): Promise<number>;
  /** Deletes messages for good, with all that any table has of them. Resolves to how many. If it is interrupted, call it again. */
  erase(name: string, target: EraseTarget, options?: EraseOptions): Promise<number>;
  /** Where a message, or each of a key's newest messages, stands with every group. Empty if there is none. */
  inspect(name: string, target: InspectTarget): Promise<InspectedMessage[]>;
  /** Counts every row of the log. */
  health(name: string): Promise<TopicHealth>;
  /** The warnings of `health`, without its scan of the log. */
  warnings(name: string): Promise<HealthWarning[]>;
}

export interface Groups {
  list(topic: string): Promise<Group[]>;
  /** Resolves when the group has finished the message, or at the timeout. */
  waitFor(topic: string, group: string, id: number, options?: WaitOptions): Promise<Outcome>;
  /** Cancels what is unread, waiting, retrying or running, for this group alone. Resolves to how many. */
  cancel(topic: string, group: string, target: GroupCancelTarget): Promise<number>;
  /** Moves the group, and counts what that replays and abandons. A seek back abandons nothing. */
  seek(topic: string, group: string, position: Position, options?: SeekOptions): Promise<SeekPreview>;
  /** Delivers the messages that the group skipped and whose type it now lists, once. Resolves to how many. */
  replaySkipped(topic: string, group: string, options?: ReplayOptions): Promise<number>;
  /** The tenants with the most messages waiting, in that order. */
  tenants(topic: string, group: string, options?: TenantsOptions): Promise<WaitingTenant[]>;
  /** Replaces the group's limits, also while its consumers run. `{}` clears them. */
  limit(topic: string, group: string, limits: GroupLimits): Promise<void>;
  pause(topic: string, group: string): Promise<void>;
  resume(topic: string, group: string): Promise<void>;
  /** Its running consumers end with `GROUP_NOT_FOUND`. */
  delete(topic: string, group: string): Promise<void>;
}

export interface Client<Native = unknown> {
  /** Creates or upgrades the schema. Any number of processes may call it at once. */
  migrate(): Promise<void>;
  /** Moves forward each sequence that is behind the ids in use, as after `SEQUENCE_BEHIND`. Safe under traffic. */
  repair(): Promise<RepairedSequence[]>;
  /** A transaction to give as `tx`. It is never retried. */
  transaction<Result>(fn: (tx: Transaction<Native>) => Promise<Result>): Promise<Result>;
  /** Stops consumers gracefully and flushes producers. The driver stays open. */
  close(): Promise<void>;

  readonly topics: Topics;
  readonly groups: Groups;
  readonly deadLetters: DeadLetters;
  readonly retries: Retries;
  readonly schedules: Schedules;
  readonly upkeep: Upkeep;
  readonly metrics: Metrics;

  /** Does no I/O. */
  topic<Type extends MessageType, Compacted extends boolean>(
    definition: TopicDefinition<Type, Compacted>,
  ): TypedTopic<Type, Compacted, Native>;
  /** Runs groups of this client's topics as one. */
  worker(groups: readonly TypedGroup[]): GroupWorker;

  producer<Input>(
    topic: string,
    type: MessageType<number, Input, unknown>,
    defaults?: ProducerDefaults,
  ): Producer<Input>;
  /** With several types, handlers get a union on `message.name` and `message.version`. */
  consumer<
    const Types extends AnyMessageType | MessageType | readonly MessageType[],
    Transactional extends boolean = false,
    Tombstones extends boolean = false,
  >(
    topic: string,
    types: Types,
    options: ConsumerOptions & { transactional?: Transactional; tombstones?: Tombstones },
  ): Consumer<
    MessageOf<Types, true extends Tombstones ? null : never>,
    [Transactional] extends [true] ? TransactionalContext<Native> : HandlerContext
  >;
  kv<Input, Output>(topic: string, type: MessageType<number, Input, Output>): Kv<Input, Output>;
}

/** Does no I/O and starts no timer. */
export function createClient<Native>(database: Database<Native>, options: ClientOptions = {}): Client<Native> {
  return clientOf(createContext(database, options, RELEASE));
}

/**
 * For a small bundle: a client that refuses `migrate`, `topic`, `worker` and `transactional`. That leaves out their code
 * and the schema's SQL.
 */
export function createLeanClient<Native>(database: Database<Native>, options: ClientOptions = {}): Client<Native> {
  const refuse = (what: string, hint = "Use createClient.") => (): never => {
    throw invalidArgument(`A lean client cannot ${what}`, hint);
  };
  return wire(createContext(database, options, RELEASE_WITHOUT_SQL), {
    migrate: () => Promise.resolve().then(refuse("migrate", "Run `npx pgtopic migrate`, or use createClient.")),
    transactionalRunner: refuse("run a transactional consumer"),
    app: () => ({ topic: refuse("use typed topics"), worker: refuse("run a worker") }),
  });
}

export function clientOf<Native>(context: Context<Native>): Client<Native> {
  return wire(context, {
    migrate: () => migrate(context),
    transactionalRunner: () => TransactionalRunner,
    app(parts, join) {
      const idlePoll = new IdlePoll(context);
      const host: AppHost = { ...parts, join: (topic, types, options) => join(topic, types, options, idlePoll) };
      return {
        topic: ((definition: TopicDefinition) => createTopic(host, definition)) as Client<Native>["topic"],
        worker: (groups) => createWorker(host, groups),
      };
    },
  });
}

/** With `poll`, the consumer leaves its polling to that while it is idle. */
type Join = (topic: string, types: unknown, options: unknown, poll?: IdlePoll) => ReturnType<AppHost["join"]>;

/** What a lean client does without. */
interface Extras<Native> {
  migrate: Client["migrate"];
  transactionalRunner(): typeof TransactionalRunner;
  app(parts: Omit<AppHost, "join">, join: Join): Pick<Client<Native>, "topic" | "worker">;
}

function wire<Native>(context: Context<Native>, extras: Extras<Native>): Client<Native> {
  const lifetime = new Lifetime();
  const wakeups = new Wakeups(context);
  const store = sqlStore(context, wakeups);
  const producerHost = { lifetime, ...payloadHost(context) };
  const { upkeep, withUpkeep } = createUpkeep(context, lifetime);

  const join: Join = (name, types, options, poll) => {
    const topic = store.topic(name);
    const settings = checkConsumer(types, options);
    settings.onError ??= context.onError;
    const own = topic.group(settings);
    const group = poll?.share(own as GroupStore<SqlClaim>, settings.pollInterval) ?? own;
    const Runner = settings.transactional ? extras.transactionalRunner() : undefined;
    const member = {
      store,
      group,
      topic: topic.name,
      settings,
      log: context.log,
      TransactionalRunner: Runner,
      MigrationWait,
    };
    return { member, consumer: createConsumer(member, lifetime, settings.upkeep ? withUpkeep : (work) => work()) };
  };

  const waitFor = createWaitFor({ context, lifetime, wakeups });
  const app: Omit<AppHost, "join"> = {
    ...producerHost,
    log: context.log,
    running: new Set(),
    topic: store.topic,
    register: (name, settings, options) => registerTopic(context, name, settings, options),
    waitFor,
    cancel: (topic, group, target) => cancelForGroup(context, topic, group, target),
  };

  const client: Client<Native> = {
    ...withInternals({ context, lifetime, store, wakeups, waitFor }),
    migrate: extras.migrate,
    repair: () => repairSequences(context),
    transaction: (fn) => context.database.transaction(fn),
    close: () => lifetime.close(),
    topics: {
      register: app.register,
      alter: (name, patch) => alterTopic(context, name, patch),
      rename: (from, to) => renameTopic(context, from, to),
      get: (name) => getTopic(context, name),
      list: () => listTopics(context),
      destroy: (name, options) => destroyTopic(context, name, options),
      history: (name) => topicHistory(context, name),
      read: (name, options) => readTopic(context, name, options),
      tail: (name, options) => tail({ context, lifetime, wakeups }, name, options),
      cancel: (name, target, options) => cancelMessages(context, name, target, options),
      erase: (name, target, options) => eraseMessages(context, name, target, options),
      inspect: (name, target) => inspectMessages(context, name, target),
      health: (name) => topicHealth(context, name),
      warnings: (name) => listWarnings(context, name),
    },
    groups: {
      list: (topic) => listGroups(context, topic),
      waitFor: (topic, group, id, options) => waitFor(topic, group, id, options),
      cancel: app.cancel,
      seek: (topic, group, position, options) => seekGroup(context, topic, group, position, options),
      replaySkipped: (topic, group, options) => replaySkipped(context, topic, group, options),
      tenants: (topic, group, options) => waitingTenants(context, topic, group, options),
      limit: (topic, group, limits) => limitGroup(context, topic, group, limits),
      pause: (topic, group) => setPaused(context, topic, group, true),
      resume: (topic, group) => setPaused(context, topic, group, false),
      delete: (topic, group) => deleteGroup(context, topic, group),
    },
    deadLetters: createDeadLetters(context),
    retries: createRetries(context),
    schedules: createSchedules(context, lifetime),
    upkeep,
    metrics: createMetrics(context),
    ...extras.app(app, join),
    producer: (topic, type, defaults) =>
      createProducer(producerHost, store.topic(topic), type, defaults, appendOf(defaults)),
    consumer: ((topic, types, options) => join(topic, types, options).consumer) as Client<Native>["consumer"],
    kv: ((topic, type) => createKv(producerHost, store, topic, type)) as Client<Native>["kv"],
  };
  return context.capabilities.transactions === false ? namingRefusals(client, "client.") : client;
}
