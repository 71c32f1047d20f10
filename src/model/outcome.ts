import * as v from "valibot";
import { abortSignal, duration, options, type Schema } from "../util/checks.ts";
import type { Duration } from "../util/duration.ts";
import type { Json } from "../util/json.ts";

export interface WaitOptions {
  /** After this long the state is returned as it is. Default 30 seconds, and 0 asks once. */
  timeout?: Duration;
  /** Ends the wait with its reason. The message is not affected. */
  signal?: AbortSignal;
}

export function waitOptions(): Schema<unknown, { timeout: number; signal?: AbortSignal | undefined }> {
  return options({ timeout: v.optional(duration(), "30s"), signal: v.optional(abortSignal()) });
}

export const OUTCOME_STATES = ["pending", "running", "done", "dead", "cancelled", "expired", "skipped"] as const;

/** All but `"pending"` and `"running"` are final, short of a redrive, a replay or a seek. */
export type OutcomeState = typeof OUTCOME_STATES[number];

/** Where a message stands with one group. `result` is what its handler returned, if the group keeps results. */
export type Outcome<Result = Json | undefined> =
  & ({ state: "done"; result: Result } | { state: Exclude<OutcomeState, "done">; result?: undefined })
  & {
    /** What its handler last reported. */
    progress?: Json;
    /** The last failure, of a message that is dead or will be retried. */
    error?: string;
  };

export function isFinal({ state }: { state: OutcomeState }): boolean {
  return state !== "pending" && state !== "running";
}

/** One message, or all of a key's that the group has yet to finish. */
export type GroupCancelTarget = { id: number } | { key: string };
