/** The messages that have failed, or asked for later, and wait to run again. */
import type { Context } from "../postgres/context.ts";
import {
  changeFailed,
  countFailed,
  type DeadLetterFilter,
  type DeadLetterSelection,
  type ErrorCount,
  listFailed,
  type Retry,
  summarizeFailed,
} from "./failed-messages.ts";

export type RetryFilter = DeadLetterFilter;
export type RetrySelection = DeadLetterSelection;

export interface Retries {
  /** In id order. A retry that a consumer has leased is not listed. */
  list(topic: string, group: string, filter?: RetryFilter): Promise<Retry[]>;
  count(topic: string, group: string, filter?: RetryFilter): Promise<number>;
  /** As `deadLetters.summary`. */
  summary(topic: string, group: string, filter?: RetryFilter): Promise<ErrorCount[]>;
  /** Makes them due, with the attempts that they have left. Resolves to how many. */
  runNow(topic: string, group: string, selection: RetrySelection): Promise<number>;
}

export function createRetries(context: Context): Retries {
  const kind = "retry";
  return {
    list: (topic, group, filter) => listFailed(context, { kind, topic, group }, filter),
    count: (topic, group, filter) => countFailed(context, { kind, topic, group }, filter),
    summary: (topic, group, filter) => summarizeFailed(context, { kind, topic, group }, filter),

    async runNow(topic, group, selection): Promise<number> {
      const { changed } = await changeFailed(context, { kind, topic, group }, selection, {
        what: "retries to run",
        operation: "retry_now",
      });
      return changed;
    },
  };
}
