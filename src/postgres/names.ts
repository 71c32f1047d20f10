/**
 * The full SQL names of pgtopic's tables, and of each topic's functions. A schema name is checked to need no escaping when the client
 * is made, and a topic contributes only its id, so these are safe in identifiers and in string literals alike.
 */

export interface SystemNames {
  readonly schema: string;
  readonly system: string;
  readonly topic: string;
  readonly topicLog: string;
  readonly consumerGroup: string;
  readonly worker: string;
  readonly workerInstance: string;
  readonly cronJob: string;
  readonly migrationLog: string;
  readonly streamSender: string;
  readonly streamPosition: string;
  /** The database's time. As a subquery it is read once a statement, and an index can be searched by it. */
  readonly now: string;
  /** The NOTIFY channel, whose payload begins with a topic's id. Schemas that collide here only wake each other. */
  readonly channel: string;
}

export function systemNames(schemaName: string): SystemNames {
  const schema = `"${schemaName}"`;
  return {
    schema,
    system: `${schema}.system`,
    topic: `${schema}.topic`,
    topicLog: `${schema}.topic_log`,
    consumerGroup: `${schema}.consumer_group`,
    worker: `${schema}.worker`,
    workerInstance: `${schema}.worker_instance`,
    cronJob: `${schema}.cron_job`,
    migrationLog: `${schema}.migration_log`,
    streamSender: `${schema}.stream_sender`,
    streamPosition: `${schema}.stream_position`,
    now: `(SELECT ${schema}.now())`,
    channel: `pgtopic_${schemaName.toLowerCase().replaceAll("-", "_")}`.slice(0, 63),
  };
}

const TOPIC_TABLES = {
  messageLog: "message_log",
  idempotencyKey: "idempotency_key",
  batch: "batch",
  quietPeriod: "quiet_period",
  delivery: "delivery",
  deliveryLog: "delivery_log",
  cursor: "cursor",
  lease: "lease",
  keyLease: "key_lease",
  compactionHead: "compaction_head",
  binding: "binding",
  bindingLog: "binding_log",
  skipped: "skipped",
  tenant: "tenant",
  outcome: "outcome",
  passed: "passed",
  jobOptions: "job_options",
  expired: "expired",
} as const;

type TopicTables = Readonly<Record<keyof typeof TOPIC_TABLES, string>>;

export interface TopicNames extends SystemNames, TopicTables {
  readonly tables: readonly string[];
  readonly messageIds: string;
  /** Followed by n, names the partition that holds the ids from n × size + 1 to (n + 1) × size. */
  readonly partitionPrefix: string;
  readonly produce: string;
  readonly produceOne: string;
  readonly claim: string;
  readonly settle: string;
  readonly groupLog: string;
  readonly asOwner: string;
}

export function topicNames(system: SystemNames, topicId: number): TopicNames {
  const own = (name: string): string => `${system.schema}.${name}_${topicId}`;
  const tables = Object.fromEntries(Object.entries(TOPIC_TABLES).map(([field, name]) => [field, own(name)]));
  return {
    ...system,
    ...(tables as TopicTables),
    tables: Object.values(tables),
    messageIds: own("message_id"),
    partitionPrefix: `${own("message_log")}_p`,
    produce: own("produce"),
    produceOne: own("produce_one"),
    claim: own("claim"),
    settle: own("settle"),
    groupLog: own("group_log"),
    asOwner: own("as_owner"),
  };
}
