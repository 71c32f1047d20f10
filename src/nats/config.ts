/** How a pgtopic stream is laid out in JetStream: creating one, and checking one that exists. */
import {
  DiscardPolicy,
  JetStreamApiCodes,
  type JetStreamClient,
  type JetStreamManager,
  jetstreamManager,
  RetentionPolicy,
  StorageType,
  type StreamConfig,
  type StreamState,
} from "@nats-io/jetstream";
import type { NatsConnection } from "@nats-io/nats-core";
import * as v from "valibot";
import { check } from "../model/check.ts";
import { describeError } from "../model/describe-error.ts";
import { invalidArgument, PgTopicError } from "../model/errors.ts";
import { duration, integer, options } from "../util/checks.ts";
import type { Duration } from "../util/duration.ts";
import { quote } from "../util/text.ts";
import { backoffMs, performance, sleep } from "../util/timers.ts";
import { holeProneUsage } from "./quota.ts";

export interface StreamOptions {
  /** Fixed when the stream is created. Without it, the stream must exist. */
  partitions?: number | undefined;
  /** How many servers keep a copy. Default for a new stream: 3 on a cluster, else 1. */
  replicas?: number | undefined;
  /** How long a new stream keeps a message. Default 7 days. */
  maxAge?: Duration | undefined;
  /** The size at which a new stream is full, and senders wait. Default: the server's limit. */
  maxBytes?: number | undefined;
}

/** A stream that has been checked, and the clients that reach it. */
export interface StreamHandle {
  readonly name: string;
  /** Differs between streams that have had the same name. */
  readonly id: string;
  readonly partitions: number;
  readonly replicas: number;
  /** Its limits remove old messages to make room for new ones. */
  readonly evicts: boolean;
  /** Its `max_msg_size` when it was opened. */
  readonly maxMessageBytes: number;
  readonly connection: NatsConnection;
  readonly manager: JetStreamManager;
  readonly js: JetStreamClient;
}

const MAX_PARTITIONS = 1024;
/** Long enough for a cluster to elect a leader. */
const OPEN_RETRY_MS = 15_000;
const NAME_IN_USE = 10058;
const NO_SUITABLE_PEERS = 10005;

/** The count is part of each subject, so the server takes no message from a sender that assumes another. */
export function subjectOf(stream: Pick<StreamHandle, "name" | "partitions">, partition: number | "*"): string {
  return `pgtopic.${stream.name}.${stream.partitions}.${partition}`;
}

/** JetStream's own code for an error in a reply. */
export function apiCode(error: unknown): number | undefined {
  return (error as { apiError?(): { err_code: number } } | null)?.apiError?.().err_code;
}

export async function openHandle(connection: NatsConnection, name: string, given: unknown): Promise<StreamHandle> {
  if (typeof connection?.request !== "function") {
    throw invalidArgument("Invalid connection", "Pass what connect() of @nats-io/transport-node resolves to.");
  }
  check(
    v.custom<string>(
      (text) => typeof text === "string" && /^[\w-]{1,128}$/.test(text),
      "must be 1 to 128 ASCII letters, digits, underscores or hyphens",
    ),
    name,
    "stream name",
  );
  const wanted = check(
    options({
      partitions: v.optional(integer(1, MAX_PARTITIONS)),
      replicas: v.optional(integer(1, 5)),
      maxAge: v.optional(duration(1000), "7d"),
      maxBytes: v.optional(integer(1)),
    }),
    given,
    "stream options",
  );
  const manager = await jetstreamManager(connection, { checkAPI: false });

  async function findOrCreate(): Promise<StreamConfig> {
    try {
      return (await manager.streams.info(name)).config;
    } catch (error) {
      if (apiCode(error) !== JetStreamApiCodes.StreamNotFound) throw error;
    }
    const { partitions, replicas = connection.info?.cluster ? 3 : 1, maxAge, maxBytes = -1 } = wanted;
    if (partitions === undefined) {
      throw mismatch(
        name,
        "does not exist",
        "Create it, with its number of partitions: by openStream, or `pgtopic stream create`.",
      );
    }
    return (await manager.streams.add({
      name,
      description: `pgtopic ${crypto.randomUUID()}`,
      subjects: [subjectOf({ name, partitions }, "*")],
      retention: RetentionPolicy.Limits,
      storage: StorageType.File,
      discard: DiscardPolicy.New,
      num_replicas: replicas,
      max_age: maxAge * 1e6,
      max_bytes: maxBytes,
      // Receivers could not tell a deleted message from a refused one.
      deny_delete: await holeProneUsage({ connection, manager }) !== undefined,
    })).config;
  }

  const deadline = performance.now() + OPEN_RETRY_MS;
  for (let tries = 0;; tries++) {
    try {
      const config = await findOrCreate();
      const evicts = config.max_msgs_per_subject > 0 ||
        (config.discard === DiscardPolicy.Old && (config.max_bytes > 0 || config.max_msgs > 0));
      const maxMessageBytes = config.max_msg_size > 0 ? config.max_msg_size : Infinity;
      return {
        name,
        ...checkConfig(config, wanted),
        evicts,
        maxMessageBytes,
        connection,
        manager,
        js: manager.jetstream(),
      };
    } catch (error) {
      if (error instanceof PgTopicError) throw error;
      if (isRefusal(error)) {
        throw mismatch(
          name,
          `cannot be created: ${describeError(error)}`,
          "Check its options against the servers.",
          error,
        );
      }
      if (connection.isClosed() || performance.now() > deadline) throw unavailable({ name, connection }, error);
      await sleep(backoffMs(tries, 50, 1000));
    }
  }
}

/** The server has answered, and a retry would get the same answer. Another process may just have taken the name. */
function isRefusal(error: unknown): boolean {
  const code = apiCode(error);
  return code !== undefined && code !== NAME_IN_USE && code !== NO_SUITABLE_PEERS &&
    (error as { status: number }).status !== 503;
}

function checkConfig(
  config: StreamConfig,
  wanted: StreamOptions,
): Pick<StreamHandle, "id" | "partitions" | "replicas"> {
  const { name, description = "", subjects = [], num_replicas: replicas } = config;
  const id = /\bpgtopic ([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})/.exec(description)?.[1];
  const partitions = Number(subjects[0]?.split(".")[2]);
  if (
    id === undefined || !v.is(integer(1, MAX_PARTITIONS), partitions) ||
    subjects.join() !== subjectOf({ name, partitions }, "*") || config.retention !== RetentionPolicy.Limits ||
    config.no_ack
  ) {
    throw mismatch(
      name,
      "was not created by pgtopic, or its description, subjects or policies were changed",
      "Choose another name, or undo the change.",
    );
  }
  if (partitions !== (wanted.partitions ?? partitions)) {
    throw mismatch(
      name,
      `has ${partitions} partitions, not ${wanted.partitions}`,
      "The number is fixed, because keys would change partition and lose their order. Keep it, or use a new stream.",
    );
  }
  if (replicas !== (wanted.replicas ?? replicas)) {
    throw mismatch(
      name,
      `has ${replicas} replicas, not ${wanted.replicas}`,
      "Give the number that it has, or change it with `nats stream edit`.",
    );
  }
  return { id, partitions, replicas };
}

/** The stream's state now. It throws if the name no longer belongs to the stream that was opened. */
export async function stateOf(
  stream: StreamHandle,
  listDeleted = false,
): Promise<StreamState & { leader: string | undefined }> {
  const { name, partitions } = stream;
  const { config, state, cluster } = await stream.manager.streams.info(name, { deleted_details: listDeleted });
  if (checkConfig(config, { partitions }).id !== stream.id) {
    throw mismatch(name, "has been deleted and created again", "Open it again.");
  }
  // Any replica then answers, and it may be behind.
  if (cluster?.replicas?.length && !cluster.leader) throw unavailable(stream, "it has no leader");
  return { ...state, leader: cluster?.leader };
}

export function mismatch(name: string, problem: string, hint: string, cause?: unknown): PgTopicError {
  return new PgTopicError("STREAM_MISMATCH", `Stream ${quote(name)} ${problem}`, { hint, ...cause ? { cause } : {} });
}

export function unavailable(stream: Pick<StreamHandle, "name" | "connection">, cause: unknown): PgTopicError {
  const closed = stream.connection.isClosed();
  // The client says "jetstream is not enabled" whenever no server answers, as during an election.
  const unanswered = (cause as Error | null)?.name === "JetStreamNotEnabled" && "no JetStream server answers for it";
  const reason = closed ? "the connection is closed" : unanswered || describeError(cause);
  return new PgTopicError("STREAM_UNAVAILABLE", `Stream ${quote(stream.name)} is unavailable: ${reason}`, {
    hint: closed
      ? "Connect again. With maxReconnectAttempts: -1, a connection outlasts any outage."
      : "Check that a majority of its servers run with JetStream, that it has room, and the account's permissions.",
    retryable: !closed,
    cause,
  });
}
