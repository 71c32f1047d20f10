/** A topic's settings: their types, defaults and columns. */
import * as v from "valibot";
import { check } from "../model/check.ts";
import { invalidArgument } from "../model/errors.ts";
import { duration, flag, integer, oneOf, options } from "../util/checks.ts";
import type { Duration } from "../util/duration.ts";

export type DeliveryLog = "off" | "failures" | "all";

export interface TopicSettings {
  /** Ids in each partition of the log. Fixed at creation. Default 1,000,000. */
  partitionSize?: number;
  /** Whether groups receive only the current value of each key. Fixed at creation. Default false. */
  compacted?: boolean;
  /** Whether each key's messages are a history, for `load` and `append`. Fixed at creation. Default false. */
  indexKeys?: boolean;
  /** How long messages are kept. Default `null`: for ever. */
  retention?: Duration | null;
  /** Whether retention also removes messages that a group has yet to settle. Default false. */
  dropUnsettled?: boolean;
  /** How long an idempotency key is remembered. Default 24 hours. */
  idempotencyKeyTtl?: Duration;
  /** Which attempts are recorded in the topic's delivery log. Default `"failures"`. */
  deliveryLog?: DeliveryLog;
}

/** Durations are in milliseconds. */
export interface Settings {
  partitionSize: number;
  compacted: boolean;
  indexKeys: boolean;
  retention: number | null;
  dropUnsettled: boolean;
  idempotencyKeyTtl: number;
  deliveryLog: DeliveryLog;
}

export interface Topic extends Settings {
  id: number;
  name: string;
}

export const DEFAULT_SETTINGS: Settings = {
  partitionSize: 1_000_000,
  compacted: false,
  indexKeys: false,
  retention: null,
  dropUnsettled: false,
  idempotencyKeyTtl: 86_400_000,
  deliveryLog: "failures",
};

/** Only the settings that were stated are in the result. */
export function checkSettings(settings: unknown): Partial<Settings> {
  const stated = check(
    options({
      partitionSize: v.optional(integer(1, 1_000_000_000_000)),
      compacted: v.optional(flag()),
      indexKeys: v.optional(flag()),
      retention: v.nullish(duration(1)),
      dropUnsettled: v.optional(flag()),
      idempotencyKeyTtl: v.optional(duration(1)),
      deliveryLog: v.optional(oneOf(["off", "failures", "all"])),
    }),
    settings,
    "topic settings",
  );
  if (stated.compacted && stated.indexKeys) {
    throw invalidArgument(
      "Invalid topic settings: both compacted and indexKeys are given",
      "A compacted topic keeps each key's current value, and one with indexKeys its whole history. Choose one.",
    );
  }
  return Object.fromEntries(Object.entries(stated).filter(([, value]) => value !== undefined));
}

/** The columns that `topic` and `topic_log` share, under the names that users see. */
export const SNAPSHOT_FIELDS = `name, partition_size AS "partitionSize", compacted, index_keys AS "indexKeys",
  retention_ms AS retention, drop_unsettled AS "dropUnsettled",
  idempotency_key_ttl_ms AS "idempotencyKeyTtl", delivery_log AS "deliveryLog"`;
