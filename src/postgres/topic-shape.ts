import type { SystemNames, TopicNames } from "./names.ts";

/** What never changes about a topic, and is therefore built into its tables and functions. */
export interface TopicShape {
  readonly id: number;
  readonly partitionSize: number;
  readonly compacted: boolean;
  readonly names: TopicNames;
}

/** A topic with the name that it was found under, which it may since have lost. */
export interface ResolvedTopic extends TopicShape {
  readonly name: string;
  /** For a topic that must not be followed through a rename: an SQL condition that it is still as it was found. */
  readonly guard?: string;
}

/** What a step's SQL is filled in with. Each value is SQL text, so that a script can fill it in on the server. */
export type SystemPlaceholders = Pick<SystemNames, "schema" | "channel">;

export interface TopicPlaceholders extends SystemPlaceholders {
  /** The topic's id. */
  readonly topic: string;
  readonly partitionSize: string;
  readonly compacted: string;
}

/** A step's number is its place in its list, from 1. A released step is never edited. */
export interface MigrationStep<Placeholders> {
  readonly name: string;
  /** The oldest library version that can still run once this step is applied. */
  readonly minLibrary: string;
  /** PL/pgSQL statements, each ended by a semicolon, that run in one transaction. */
  sql(placeholders: Placeholders): string;
}

/** A library version, and the schema that it needs. */
export interface Release {
  readonly version: string;
  readonly systemSteps: readonly MigrationStep<SystemPlaceholders>[];
  readonly topicSteps: readonly MigrationStep<TopicPlaceholders>[];
}

export function placeholdersOf({ id, partitionSize, compacted, names }: TopicShape): TopicPlaceholders {
  const { schema, channel } = names;
  return { schema, channel, topic: `${id}`, partitionSize: `${partitionSize}`, compacted: `${compacted}` };
}
