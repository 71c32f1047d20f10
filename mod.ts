/**
 * A Kafka-style message log in your own Postgres, or in PGlite inside the process.
 *
 * @module
 */
export { defineTopic } from "./src/app/definition.ts";
export { createClient, createLeanClient } from "./src/client.ts";
export { PgTopicError } from "./src/model/errors.ts";
export { PermanentError, RetryLater } from "./src/model/handler-errors.ts";
export { AnyMessage, defineMessage } from "./src/model/message-type.ts";
export { migrateSql } from "./src/postgres/install/script.ts";
export type { RegisterOptions } from "./src/topics/register.ts";
export { registerTopicSql } from "./src/topics/register-script.ts";

export type { Client, Groups, Topics } from "./src/client.ts";
export type { ClientOptions } from "./src/client-options.ts";
export type { ScriptOptions } from "./src/postgres/install/script.ts";

export type { TopicDefinition } from "./src/app/definition.ts";
export type { TypedGroup } from "./src/app/group.ts";
export type { Handlers } from "./src/app/handlers.ts";
export type { AppendedMessage, AppendOptions, LoadedMessage, LoadOptions } from "./src/app/histories.ts";
export type { History } from "./src/model/store.ts";
export type { TypedMessage } from "./src/app/payload.ts";
export type { TypedProducer } from "./src/app/producer.ts";
export type { GroupOptions, TypedTopic } from "./src/app/topic.ts";
export type { GroupWorker, WorkerDrainOptions } from "./src/app/worker.ts";

export type {
  CallOptions,
  Capabilities,
  Database,
  Pool,
  Queryable,
  Transaction,
  TransactionLike,
  Unlisten,
} from "./src/model/database.ts";
export type { Duration } from "./src/util/duration.ts";
export type { ErrorCode } from "./src/model/errors.ts";
export type { Json } from "./src/util/json.ts";
export type { LogFields, Logger, LogLevel } from "./src/model/logger.ts";
export type { Message, Priority, StoredMessage } from "./src/model/message.ts";
export type {
  AnyMessageType,
  InputOf,
  MessageType,
  NamedMessageType,
  OutputOf,
  TypeId,
} from "./src/model/message-type.ts";

export type { CancelOptions, CancelTarget } from "./src/topics/cancel.ts";
export type { EraseOptions, EraseTarget } from "./src/topics/erase.ts";
export type { FlowLimits, GroupLimits } from "./src/model/group-limits.ts";
export type { DestroyOptions } from "./src/topics/destroy.ts";
export type { TopicHealth, VersionHealth } from "./src/observe/health.ts";
export type { Group } from "./src/groups/list.ts";
export type { GroupCancelTarget, Outcome, OutcomeState, WaitOptions } from "./src/model/outcome.ts";
export type { WaitReason } from "./src/groups/waiting.ts";
export type { Position } from "./src/model/position.ts";
export type { MessageFilter, ReadOptions } from "./src/topics/read.ts";
export type { DeliveryLog, Topic, TopicSettings } from "./src/postgres/topic-settings.ts";
export type { TopicChange, TopicSnapshot } from "./src/topics/history.ts";
export type { HealthWarning, WarningCode } from "./src/observe/warning.ts";

export type { MessageOptions, ProduceResult } from "./src/model/entry.ts";
export type { Kv, KvListOptions, KvWriteOptions } from "./src/produce/kv.ts";
export type { BatchMessage, BatchOptions, ProduceOptions, Producer, ProducerDefaults } from "./src/produce/producer.ts";

export type {
  ConsumeOptions,
  Consumer,
  DrainOptions,
  FailedMessage,
  MessageOf,
  PullOptions,
  Settlement,
} from "./src/consume/consumer.ts";
export type { DeadLetters } from "./src/groups/dead-letters.ts";
export type {
  DeadLetter,
  DeadLetterFilter,
  DeadLetterSelection,
  ErrorCount,
  Retry,
} from "./src/groups/failed-messages.ts";
export type { Retries, RetryFilter, RetrySelection } from "./src/groups/retries.ts";
export type { ReplayOptions } from "./src/groups/replay-skipped.ts";
export type { TenantsOptions, WaitingTenant } from "./src/groups/tenants.ts";
export type { DeliveryReason, DeliveryState, DeliveryStatus, RecordedAttempt } from "./src/groups/delivery-status.ts";
export type { InspectedMessage, InspectTarget } from "./src/observe/inspect.ts";
export type { SeekOptions, SeekPreview } from "./src/groups/seek.ts";
export type { ErrorListener, FailedAttempt } from "./src/model/handler-errors.ts";
export type { BatchContext, Handler, HandlerContext, TransactionalContext } from "./src/consume/handler.ts";
export type { DrainResult } from "./src/consume/loop.ts";
export type { ConsumerOptions } from "./src/consume/options.ts";
export type { Pulled } from "./src/consume/pull.ts";
export type { RepairedSequence } from "./src/topics/repair.ts";
export type { TailOptions } from "./src/topics/tail.ts";

export type { ChoreKind } from "./src/upkeep/chores/chore.ts";
export type { Metrics, MetricsOptions } from "./src/observe/metrics.ts";
export type { GroupMetrics, MetricsSnapshot, StreamMetrics, TopicMetrics } from "./src/observe/snapshot.ts";
export type { ChoreRun, UpkeepResult } from "./src/upkeep/round.ts";
export type { Schedule, ScheduleDefinition, Schedules } from "./src/schedules/schedules.ts";
export type { RunOnceOptions, RunOptions, Upkeep } from "./src/upkeep/upkeep.ts";
export type { Worker, WorkerInstance } from "./src/upkeep/workers.ts";
