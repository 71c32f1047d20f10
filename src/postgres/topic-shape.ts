import type { TopicNames } from "./names.ts";

/** What never changes about a topic, and is therefore built into its tables and functions. */
export interface TopicShape {
  readonly id: number;
  readonly partitionSize: number;
  readonly compacted: boolean;
  readonly indexKeys: boolean;
  readonly names: TopicNames;
}

/** Whether every key has a head, which each of its writers locks. */
export function hasHeads({ compacted, indexKeys }: TopicShape): boolean {
  return compacted || indexKeys;
}

/** A topic with the name that it was found under, which it may since have lost. */
export interface ResolvedTopic extends TopicShape {
  readonly name: string;
  /** For a topic that must not be followed through a rename: an SQL condition that it is still as it was found. */
  readonly guard?: string;
}
