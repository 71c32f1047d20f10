// What the run, its processes and the verdict agree on.
import { defineMessage } from "pgtopic";
import * as v from "valibot";

export const TOPIC = "events";
/** Two topics that the operator keeps trying to give each other's names. */
export const RIVALS = ["left", "right"] as const;

/** `calls` never repeats a call, `resends` repeats it with idempotency keys, and `outbox` has its own transactions. */
export const PRODUCERS = ["calls", "resends", "outbox"] as const;
export type ProducerName = typeof PRODUCERS[number];

/** `ordered` and `batched` write to the ledger. The other two are transactional, and write to the table `effect`. */
export const GROUPS = ["ordered", "batched", "batch-effects", "single-effects"] as const;

/** A message is known by its producer and its number there, whatever id it gets. */
export const Event = defineMessage({ version: 1, schema: v.object({ by: v.picklist(PRODUCERS), n: v.number() }) });

/** All producers share the keys. One message in ten has none. */
export const keyOf = (n: number) => n % 10 === 9 ? undefined : `k${n % 997}`;
/** The share that `single-effects` is bound to. */
export const isSampled = (n: number) => n % 32 === 0;

/** Shorter than the defaults, so that a hundred recoveries take minutes. */
export const LEASE_MS = 1500;
export const QUERY_TIMEOUT_MS = 3000;

export const sleep = (ms: number) => new Promise<void>((resolve) => setTimeout(resolve, ms));
