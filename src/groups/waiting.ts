/** Why a group's messages wait on purpose. */
import type { TopicShape } from "../postgres/topic-shape.ts";

/** The group's rate or `inFlight`, a tenant's limit, a consumer's open breaker, or a dead letter that holds its key. */
export type WaitReason = "rate" | "inFlight" | "tenant" | "breaker" | "heldKey";

export const WAIT_REASONS: readonly WaitReason[] = ["rate", "inFlight", "tenant", "breaker", "heldKey"];

export interface Waiting {
  /** Empty unless messages wait on purpose. */
  waitingFor: WaitReason[];
  /** The tenants that have messages waiting, and are at a limit. */
  limitedTenants: number;
  /** The keys that dead letters hold. */
  heldKeys: number;
}

export interface WaitState {
  /** Null unless the group has limits and messages that are due. `examples` are some of the tenants. */
  reached: { rate: boolean; inFlight: boolean; tenants: number; examples: string[] } | null;
  breakerOpen: boolean;
  heldKeys: number;
}

/** SQL for the `WaitState` of the group with the cursor `c`, as JSON. */
export function waitStateSql({ id, names: n }: TopicShape): string {
  return `json_build_object(
    'reached', CASE WHEN c.limits IS NOT NULL AND NOT c.paused THEN ${n.schema}.limits_reached(${id}, c.group_id, ${n.now}) END,
    'breakerOpen', (c.breaker_until > ${n.now}) IS TRUE,
    'heldKeys', (SELECT count(*) FROM ${n.delivery} WHERE group_id + 0 = c.group_id AND held AND state = 'dead'))`;
}

export function toWaiting({ reached, breakerOpen, heldKeys }: WaitState): Waiting {
  const limitedTenants = reached?.tenants ?? 0;
  const applies = { ...reached, tenant: limitedTenants > 0, breaker: breakerOpen, heldKey: heldKeys > 0 };
  return { waitingFor: WAIT_REASONS.filter((reason) => applies[reason]), limitedTenants, heldKeys };
}
