/** The limits that bind all the consumers of a group. */
import * as v from "valibot";
import { duration, integer, options, type Schema } from "../util/checks.ts";
import type { Duration } from "../util/duration.ts";

export interface FlowLimits<Period = Duration> {
  /** In any window of `per`, at most `max` deliveries are leased, retries included. */
  rate?: { max: number; per: Period };
  /** At most this many messages are leased at once. */
  inFlight?: number;
}

export interface GroupLimits<Period = Duration> extends FlowLimits<Period> {
  /** For each tenant. Tenants that wait are taken in turn, and `{}` asks for that alone. */
  tenant?: FlowLimits<Period>;
}

/** Gives periods in milliseconds. */
export function groupLimits(): Schema<GroupLimits, GroupLimits<number>> {
  const count = integer(1, 1_000_000_000);
  const flow = { rate: v.optional(options({ max: count, per: duration(1) })), inFlight: v.optional(count) };
  return options({ ...flow, tenant: v.optional(options(flow)) });
}
