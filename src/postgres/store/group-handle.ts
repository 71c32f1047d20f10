import type { GroupSettings } from "../../model/lease.ts";
import type { Context } from "../context.ts";
import type { TopicHandle } from "../topic-handle.ts";

/** What the statements of one consumer need to know. */
export interface GroupHandle {
  readonly context: Context;
  readonly topic: TopicHandle;
  readonly settings: GroupSettings;
  /** Limits are stated once, so that a later `groups.limit` stands. */
  hasStatedLimits?: boolean;
  /** As of the last claim. */
  clockIsBehind?: boolean;
}
