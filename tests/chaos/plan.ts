// The definitions that the rig, its processes and the verdict share.
import { defineMessage } from "pgtopic";
import * as v from "valibot";

export const TOPIC = "events";
/** The operators rename each of these topics to the other's name, concurrently, to provoke a deadlock. */
export const RENAMED_TOPICS = ["left", "right"] as const;

/** A site is one set of processes. Two compete for the same groups, keys and locks, on opposite drivers. */
export const SITES = ["east", "west"] as const;
export type Site = typeof SITES[number];

/** `calls` never retries a call, `resends` retries with idempotency keys, and `outbox` has its own transactions. */
export const PRODUCER_ROLES = ["calls", "resends", "outbox"] as const;
export type ProducerRole = typeof PRODUCER_ROLES[number];
export type Role = ProducerRole | "consumer" | "operator";

/** Each site has a producer in each role. Its name, and so its ledger, outlives a restart. */
export const producerName = ({ site, role }: { site: Site; role: Role }) => `${site}-${role}`;
export const PRODUCERS = SITES.flatMap((site) =>
  PRODUCER_ROLES.map((role) => ({ role, name: producerName({ site, role }) }))
);

/** Their handlers write to the ledger. */
export const LEDGER_GROUPS = ["ordered", "batched"];
/** Their handlers write to the table `effect`. */
export const TRANSACTIONAL_GROUPS = ["batch-effects", "single-effects"];
export const GROUPS = [...LEDGER_GROUPS, ...TRANSACTIONAL_GROUPS];

/** A message is identified by its producer and sequence number, whatever id it gets. */
export const Event = defineMessage({ version: 1, schema: v.object({ by: v.string(), n: v.number() }) });

/** All producers share the keys. One message in ten has none. */
export const keyOf = (n: number) => n % 10 === 9 ? undefined : `k${n % 997}`;
/** The messages that `single-effects` is bound to. */
export const isSampled = (n: number) => n % 32 === 0;

/** The topic of flow.ts, which is the fifth to be registered, and the limits of its group `limited`. */
export const FLOW = {
  topic: "flow",
  id: 5,
  limits: { rate: { max: 12, per: 250 }, inFlight: 5, tenant: { rate: { max: 4, per: 250 }, inFlight: 2 } },
};

/** Shorter than the defaults, so that a hundred recoveries take minutes. */
export const PARTITION_SIZE = 10_000;
export const LEASE_MS = 1500;
export const QUERY_TIMEOUT_MS = 3000;

export const sleep = (ms: number) => new Promise<void>((resolve) => setTimeout(resolve, ms));
