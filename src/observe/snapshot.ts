/** What `metrics.get` returns. */
import type { Group } from "../groups/list.ts";

export interface GroupMetrics extends Group {
  /** In milliseconds, and 0 when there is none. Dead letters do not count, nor does a delay until it is over. */
  oldestUnsettledAge: number;
  /** The messages in its leases. */
  inFlight: number;
  /** The messages in the log that `groups.cancel` has cancelled. */
  cancelled: number;
  /** Its running `consume` calls. */
  consumers: number;
}

/** What a topic receives from one stream, as its receivers last recorded it. */
export interface StreamMetrics {
  name: string;
  /** Those that a move has yet to hand over count, so that `age` shows a move that was interrupted. */
  partitions: number[];
  /** The messages that were left to read. */
  lag: number;
  /** Milliseconds since the oldest of those records. A running receiver renews them within ten seconds. */
  age: number;
}

export interface TopicMetrics {
  name: string;
  /** On disk, for all the topic's tables and indexes. */
  bytes: number;
  partitions: number;
  /** `null` while the log is empty. */
  firstId: number | null;
  lastId: number | null;
  groups: GroupMetrics[];
  /** Left out if it receives from none. */
  streams?: StreamMetrics[];
}

export interface MetricsSnapshot {
  /** The database's time. */
  now: Date;
  topics: TopicMetrics[];
  /** Left out when only some topics were asked for. */
  upkeep?: {
    /** Milliseconds since any process ran upkeep, to within ten seconds, or `null` if none has. */
    lastRunAge: number | null;
    /** The chores whose last pass failed. */
    failing: number;
  };
}
