import type { TypeId } from "../../../src/model/message-type.ts";
import type { TopicChange } from "../../../src/topics/history.ts";
import type { RunState, StepStatus } from "../../../src/workflow/history.ts";

/** The database at one moment, as the picture draws it. */
export interface Frame {
  /** How far the scenario has moved the clock. */
  elapsedMs: number;
  topics: TopicFrame[];
  schedules: ScheduleFrame[];
  /** The latest transaction of each connection from `connect`, if it has asked for an advisory lock. */
  lockers: Locker[];
  /** The tables that the scenario made for itself. */
  tables: TableFrame[];
  /** The tables could not be read, so this repeats the frame before. */
  outdated: boolean;
}

export interface TableFrame {
  name: string;
  /** The first of `count` rows. */
  rows: [column: string, json: string][][];
  count: number;
}

export interface ScheduleFrame {
  name: string;
  topic: string;
  cron: string;
  paused: boolean;
  /** Until its next tick. */
  inMs: number | null;
}

export interface TopicFrame {
  id: number;
  name: string;
  compacted: boolean;
  indexKeys: boolean;
  partitionSize: number;
  /** The numbers that each spans. Retention may pack several into one. */
  partitions: { first: number; last: number }[];
  retentionMs: number | null;
  /** An open transaction has produced to it, and holds its log's lock. */
  producing: boolean;
  history: { name: string; change: TopicChange; by: string; retentionMs: number | null; erased: number }[];
  /** The end of the log, in id order. */
  rows: Row[];
  /** How many rows come before those. */
  earlierRows: number;
  groups: GroupFrame[];
  /** The workflow runs that have one of those rows. */
  runs: RunFrame[];
}

export interface Row {
  id: number;
  name: string | null;
  version: number;
  rank: number;
  key: string | null;
  routingKey: string | null;
  tenant: string | null;
  cancelled: boolean;
  priority: "high" | "low" | null;
  /** These two are negative once the time has passed. */
  dueInMs: number | null;
  expiresInMs: number | null;
  /** JSON, cut short if it is long. Null once it may have been erased. */
  payload: string | null;
  /** Its header `copy-of`. */
  copyOf: string | null;
  /** The id of its key's winner, or of the last message in its history. Null if that has ended. */
  head: number | null;
  /** It was in an earlier frame, and has left the log since. */
  gone?: "removed" | "erased";
}

export interface RunFrame {
  key: string;
  state: RunState;
  steps: Pick<StepStatus, "name" | "state">[];
}

export interface GroupFrame {
  id: number;
  name: string;
  types: TypeId[] | "any";
  bindings: string[];
  claimed: number;
  committed: number;
  paused: boolean;
  /** It waits for the transaction that may still fill the next gap. */
  atGap: boolean;
  /** By message id. A row that left the log before the group existed has none. */
  standings: Record<number, Standing>;
}

/** Where a message stands with a group. */
export interface Standing {
  mark: Mark;
  /** The sentence that `inspect` gives. */
  description?: string;
  /** Until a delay ends, or a retry falls due. */
  inMs?: number;
  hasResult?: boolean;
}

export type Mark =
  | "unread"
  | "leased"
  /** Its lease has expired, where `expired` is the message. */
  | "lapsed"
  | "due"
  | "retry"
  | "delayed"
  | "waiting"
  | "held"
  | "limited"
  | "uncommitted"
  | "dead"
  | "discarded"
  | "done"
  | "abandoned"
  | "before-start"
  | "other-type"
  | "unbound"
  | "cancelled"
  | "expired"
  | "superseded"
  /** Nothing tells whether it was handled or skipped. */
  | "passed"
  /** It left the log, and was unsettled when it was last seen. */
  | "gone";

/** One transaction's advisory locks. */
export interface Locker {
  connection: string;
  /** In the order in which it asked for them. `blocker` is the connection that made it wait. */
  locks: { key: string; name: string; granted: boolean; blocker?: string }[];
  /** Set once it has ended, and released them. */
  outcome?: "committed" | "rolled back" | "deadlocked";
}
