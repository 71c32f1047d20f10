// The safety checks of the topic in flow.ts.
import type { Cluster } from "./cluster.ts";
import { readLedger } from "./ledger.ts";
import { FLOW } from "./plan.ts";

/**
 * A limit binds leases, by the database's clock, so no handler can measure it exactly. A trigger records each lease in
 * the claim's own transaction, with all that is then in flight.
 */
export const FLOW_TABLES = `
  CREATE TABLE flow_effect (place bigserial, by_group text, id integer);
  CREATE TABLE flow_lease (group_id bigint, at timestamptz, ids int8multirange, in_flight int8multirange);
  CREATE FUNCTION record_lease() RETURNS trigger LANGUAGE plpgsql AS $$
  DECLARE
    leased_at CONSTANT timestamptz := NEW.expires_at - NEW.duration_ms * interval '1 ms';
  BEGIN
    INSERT INTO public.flow_lease SELECT NEW.group_id, leased_at, NEW.message_ids, range_agg(message_ids)
    FROM pgtopic.lease_${FLOW.id} WHERE group_id = NEW.group_id AND expires_at > leased_at;
    RETURN NULL;
  END $$;
  CREATE TRIGGER record_lease AFTER INSERT ON pgtopic.lease_${FLOW.id} FOR EACH ROW EXECUTE FUNCTION record_lease()`;

interface Row {
  id: number;
  name: string | null;
  tenant: string | null;
  /** Null for a delayed message too, which has no place in its key's order until it is due. */
  key: string | null;
  cancelled: boolean | null;
}

export interface FlowTables {
  log: Row[];
  /** Of the group `limited`, oldest first. */
  leases: { at: number; ids: number[]; inFlight: number[] }[];
  effects: { group: string; id: number }[];
}

export async function readFlowTables({ query }: Cluster): Promise<FlowTables> {
  const list = (ids: string) =>
    `ARRAY(SELECT generate_series(lower(span), upper(span) - 1)::integer FROM unnest(${ids}) span)`;
  return {
    log: await query(`SELECT id::integer, CASE WHEN deliver_at IS NULL THEN key END AS key, name, tenant, cancelled
      FROM pgtopic.message_log_${FLOW.id} ORDER BY id`),
    leases: await query(`SELECT round(date_part('epoch', at) * 1000) AS at, ${list("ids")} AS ids,
        ${list("in_flight")} AS "inFlight"
      FROM flow_lease WHERE group_id IN (SELECT id FROM pgtopic.consumer_group WHERE name = 'limited') ORDER BY 1`),
    effects: await query(`SELECT by_group AS "group", id FROM flow_effect ORDER BY place`),
  };
}

type Report = (kind: string, detail: string) => void;

/** The name that each group lists. */
const NAMES = { limited: null, holding: "Named", late: "Late" };

export function judgeFlow(directory: string, { log, leases, effects }: FlowTables, drained: boolean, report: Report) {
  const rows = new Map(log.map((row) => [row.id, row]));
  for (const [event, id] of readLedger(directory, FLOW.topic)) {
    const row = rows.get(Number(id));
    if (!row) report("lost", `id ${id} of ${FLOW.topic} is not in the log`);
    else if (event === (row.cancelled ? "kept" : "cancelled")) report("a cancel's count is wrong", `id ${id}`);
  }

  const limited = new Set([...readLedger(directory, "limited")].map(([, , id]) => Number(id)));
  for (const [group, name] of Object.entries(NAMES)) {
    const ids = group === "limited" ? limited : effects.filter((each) => each.group === group).map(({ id }) => id);
    const owed = log.filter((row) => row.name === name && !row.cancelled);
    const left = new Set(owed);
    for (const id of ids) {
      const [row, where] = [rows.get(id), `id ${id} in ${group}`];
      if (row?.name !== name) report("delivered to a group that does not list it", where);
      else if (row.cancelled) report("cancelled and delivered", where);
      else if (!left.delete(row)) report("an effect happened twice", where);
      else if (row.key !== null) {
        const earlier = [...left].find(({ key, id }) => key === row.key && id < row.id);
        if (earlier) report("out of key order", `${where}, ahead of id ${earlier.id}`);
      }
    }
    for (const { id } of drained ? left : []) report("lost", `id ${id} in ${group}`);
  }

  checkLimits("the group's", FLOW.limits, leases, () => true, report);
  for (const tenant of new Set(log.flatMap(({ tenant }) => tenant ?? []))) {
    checkLimits("a tenant's", FLOW.limits.tenant, leases, (id) => rows.get(id)?.tenant === tenant, report);
  }
}

function checkLimits(
  whose: string,
  { rate, inFlight }: typeof FLOW.limits.tenant,
  leases: FlowTables["leases"],
  counts: (id: number) => boolean,
  report: Report,
) {
  const times = leases.flatMap(({ at, ids }) => ids.filter(counts).map(() => at));
  times.forEach((at, index) => {
    const span = at - times[index - rate.max];
    if (span < rate.per) report(`over ${whose} rate`, `${rate.max + 1} deliveries in ${span} ms`);
  });
  for (const lease of leases) {
    const ids = lease.inFlight.filter(counts);
    if (ids.length > inFlight) report(`over ${whose} inFlight`, `ids ${ids}`);
  }
}
