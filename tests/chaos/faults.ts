import type { Cluster } from "./cluster.ts";
import type { Fleet } from "./fleet.ts";
import { LEASE_MS, PARTITION_SIZE, PRODUCER_ROLES, producerName, QUERY_TIMEOUT_MS, type Role } from "./plan.ts";
import type { Watch } from "./watch.ts";

export interface Rig {
  cluster: Cluster;
  fleet: Fleet;
  watch: Watch;
  pick<Item>(items: readonly Item[]): Item;
}

const pickMember = ({ fleet, pick }: Rig, roles: readonly Role[]) => pick(fleet.inRoles(roles));

const someLinks = ({ cluster, pick }: Rig) => [...cluster.proxy.links].filter(() => pick([true, false]));

/** The process stays frozen until the others have made progress without it. */
const freeze = (rig: Rig, roles: readonly Role[]) =>
  rig.fleet.freeze(pickMember(rig, roles), () => rig.watch.resumed());

/** Waits until a request has matched each trap. */
async function triggered({ watch }: Rig, traps: Promise<void>[]) {
  let matched = false;
  void Promise.all(traps).then(() => matched = true);
  try {
    await watch.until("requests match the proxy's traps", () => matched);
  } catch {
    // If traffic still flows, the markers are at fault and the product is not.
    await watch.resumed();
    throw new Error("No request matched one of the proxy's traps. Update the markers in faults.ts.");
  }
}

// Bytes that identify a request on the wire. The two drivers spell BEGIN and COMMIT differently.
const produces = ({ fleet }: Rig) => fleet.inRoles(["calls", "resends"]).map((each) => `"by":"${producerName(each)}"`);
const commits = (rig: Rig) => [...produces(rig), "commit\0", "COMMIT\0"];
const BEGINS = ["begin \0", "BEGIN\0"];

/**
 * Leaves connections as the race with ATTACH PARTITION does. Two partitions are hidden while the connections rebuild
 * their lists, and put back with no invalidation. Then the ids skip ahead to them.
 */
const STALE_PARTITIONS = `DO $$
  DECLARE
    v_first CONSTANT bigint := pgtopic.as_owner_1('last drawn id') / ${PARTITION_SIZE} + 2;
    v_hidden pg_inherits[];
  BEGIN
    IF pgtopic.as_owner_1('create partitions', ${3 * PARTITION_SIZE}) = 0 THEN RETURN; END IF;
    COMMIT;
    WITH hidden AS (
      DELETE FROM pg_inherits i USING pgtopic.log_partitions(1) WHERE inhrelid = relation AND first_number >= v_first RETURNING i)
    SELECT array_agg(i) INTO v_hidden FROM hidden;
    GRANT SELECT ON pgtopic.message_log_1 TO CURRENT_USER;
    COMMIT;
    PERFORM pg_sleep(0.2);
    INSERT INTO pg_inherits SELECT * FROM unnest(v_hidden);
    COMMIT;
    PERFORM nextval('pgtopic.message_id_1') FROM generate_series(pgtopic.as_owner_1('last drawn id'), v_first * ${PARTITION_SIZE});
  END $$`;

export const FAULTS: Record<string, (rig: Rig) => unknown> = {
  "kill-producer": (rig) => rig.fleet.killAndRestart(pickMember(rig, PRODUCER_ROLES)),
  "kill-consumer": (rig) => rig.fleet.killAndRestart(pickMember(rig, ["consumer"])),
  "freeze-producer": (rig) => freeze(rig, [...PRODUCER_ROLES, "operator"]),
  "freeze-consumer": (rig) => freeze(rig, ["consumer"]),
  "terminate-backends": ({ cluster }) => cluster.terminate(0.5),
  "crash-server": ({ cluster }) => cluster.crash(),
  "fail-over": ({ cluster }) => cluster.failOver(),
  "stale-partitions": ({ cluster }) => cluster.query(STALE_PARTITIONS),
  "cut-connections": (rig) => someLinks(rig).forEach((link) => link.cut()),
  "stall-connections": (rig) => someLinks(rig).forEach((link) => link.stall()),

  "cut-after-commit": (rig) => triggered(rig, commits(rig).map((marker) => rig.cluster.proxy.loseReply(marker, "cut"))),
  "stall-after-commit": (rig) =>
    triggered(rig, commits(rig).map((marker) => rig.cluster.proxy.loseReply(marker, "stall"))),

  // A produce arrives after its retry, and a transaction begins after its lease was taken over.
  "delay-requests": (rig) => {
    const delay = (ms: number) => (marker: string) => rig.cluster.proxy.trap(marker, (link) => link.stall(ms));
    return triggered(rig, [
      ...produces(rig).map(delay(QUERY_TIMEOUT_MS + 500)),
      ...[...BEGINS, ...BEGINS, ...BEGINS].map(delay((LEASE_MS + QUERY_TIMEOUT_MS) / 2)),
    ]);
  },
};
