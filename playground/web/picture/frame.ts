/** The database at one moment, as the picture draws it. */
export interface Frame {
  /** How far the scenario has moved the clock. */
  elapsedMs: number;
  topics: TopicFrame[];
  /** The latest transaction of each connection from `connect`, if it has asked for an advisory lock. */
  lockers: Locker[];
  /** The tables that the scenario made for itself. */
  tables: TableFrame[];
}

export interface TableFrame {
  name: string;
  /** The first of `count` rows. */
  rows: Record<string, unknown>[];
  count: number;
}

export interface TopicFrame {
  id: number;
  name: string;
  compacted: boolean;
  partitionSize: number;
  retentionMs: number | null;
  /** An open transaction has produced to it, and holds its log's lock. */
  producing: boolean;
  history: { name: string; by: string; retentionMs: number | null }[];
  /** The end of the log, in id order. */
  rows: Row[];
  /** How many rows come before those. */
  earlierRows: number;
  groups: GroupFrame[];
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
  /** JSON, cut short if it is long. */
  payload: string;
  /** On a compacted topic, the id of its key's winner. */
  head: number | null;
  /** It was in an earlier frame, and has left the log since. */
  removed?: boolean;
}

export interface GroupFrame {
  id: number;
  name: string;
  /** Null for a group that receives every type. */
  types: { name: string | null; version: number }[] | null;
  bindings: string[];
  claimed: number;
  committed: number;
  paused: boolean;
  /** It waits for the transaction that may still fill the next gap. */
  atGap: boolean;
  /** By message id. A row that the group has not reached has none. */
  marks: Record<number, Mark>;
}

/** Where a message stands with a group. */
export type Mark =
  | "leased"
  | "expired"
  | "due"
  | "retry"
  | "delayed"
  | "waiting"
  | "limited"
  | "dead"
  | "discarded"
  | "done"
  | "other-version"
  | "unbound"
  | "cancelled"
  /** The message has expired, where `expired` is its lease. */
  | "stale"
  | "superseded"
  /** The cursor was put beyond it, or it went by between two frames. */
  | "passed";

/** One transaction's locks on topic names. */
export interface Locker {
  connection: string;
  /** In the order in which it asked for them. `blocker` is the connection that made it wait. */
  locks: { name: string; granted: boolean; blocker?: string }[];
  /** Set once it has ended, and released them. */
  outcome?: "committed" | "rolled back" | "deadlocked";
}
