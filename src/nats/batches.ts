/**
 * Numbers a sender's batches, so that receivers need remember only the messages that may be sent again.
 *
 * Before a lease's messages are published, their ids are recorded under a batch number. A message keeps that number for
 * every retry, by any process. A batch is forgotten once the group has settled all its messages.
 */
import type { Context } from "../postgres/context.ts";
import { leasedIdsOf } from "../postgres/fragments.ts";
import { roundTrip } from "../postgres/retry.ts";
import { execute, idRanges } from "../postgres/sql.ts";
import type { ResolvedTopic } from "../postgres/topic-shape.ts";
import type { Origin } from "./envelope.ts";

interface Recorded {
  sender: string;
  /** By `EPOCH:NUMBER`, the ids of each batch that is still open, as `int8multirange` text. */
  batches: Record<string, string>;
}

/** Resolves to each message's origin, or to nothing if the messages are no longer leased and must not be published. */
export async function recordBatch(
  context: Context,
  topic: ResolvedTopic,
  group: string,
  ids: readonly number[],
): Promise<((id: number) => Origin) | undefined> {
  for (;;) {
    const [row] = await roundTrip(
      context,
      (db) => execute<{ recorded: string | null }>(db, recordSql(topic), [group, idRanges(ids)]),
    );
    if (!row) return undefined;
    if (row.recorded !== null) return origins(JSON.parse(row.recorded));
  }
}

/**
 * The write is a compare-and-swap, and gives null if another batch was recorded since this statement's snapshot, which
 * might not show that one's lease.
 *
 * Receivers drop what is below a horizon, so a number must never come again. Numbers follow the clock, in case a restore
 * rewinds the row. And each epoch, which is one run of one database's server, has horizons of its own: a copy of the
 * database has the same sender, and must not pass batches that only the original knows.
 */
function recordSql({ id, names: n }: ResolvedTopic): string {
  return `
    WITH own AS (
      SELECT g.id, s.last_batch, s.batches, ${leasedIdsOf(n, "g.id")} AS leased,
        greatest(s.last_batch + 1, (extract(epoch FROM ${n.now}) * 1000000)::bigint) AS next_batch,
        left(encode(sha256(convert_to(concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()), current_database(),
          '${n.streamSender}'::regclass::oid), 'UTF8')), 'hex'), 12) AS epoch
      FROM ${n.consumerGroup} g LEFT JOIN ${n.streamSender} s ON s.group_id = g.id
      WHERE g.topic_id = ${id} AND g.name = $1 OFFSET 0),
    unsettled AS (
      SELECT b.* FROM own, LATERAL (SELECT key AS number, value::int8multirange AS ids FROM jsonb_each_text(own.batches) OFFSET 0) b
      WHERE b.ids && own.leased OR (
        SELECT true FROM ${n.delivery} d WHERE d.group_id = own.id AND d.message_id >= lower(b.ids)
          AND d.message_id < upper(b.ids) AND d.message_id <@ b.ids AND d.state <> 'dead' LIMIT 1)),
    batch AS (
      TABLE unsettled UNION ALL
      SELECT epoch || ':' || next_batch, $2::int8multirange - (SELECT coalesce(range_agg(ids), '{}') FROM unsettled) FROM own),
    written AS (
      INSERT INTO ${n.streamSender} AS s (group_id, last_batch, batches)
      SELECT id, next_batch, (SELECT jsonb_object_agg(number, ids::text) FROM batch WHERE NOT isempty(ids))
      FROM own WHERE $2::int8multirange <@ leased
      ON CONFLICT (group_id) DO UPDATE SET last_batch = excluded.last_batch, batches = excluded.batches
      WHERE s.last_batch = (SELECT last_batch FROM own)
      RETURNING s.id AS sender, s.batches)
    SELECT (SELECT to_json(written)::text FROM written) AS recorded FROM own WHERE $2::int8multirange <@ leased`;
}

function origins({ sender, batches }: Recorded): (id: number) => Origin {
  const batchOf = new Map<number, [epoch: string, batch: number]>();
  const horizons = new Map<string, number>();
  for (const [name, ranges] of Object.entries(batches)) {
    const [epoch, number] = name.split(":") as [string, string];
    const batch: [string, number] = [epoch, Number(number)];
    horizons.set(epoch, Math.min(horizons.get(epoch) ?? Infinity, batch[1]));
    for (const [, from, to] of ranges.matchAll(/\[(\d+),(\d+)\)/g)) {
      for (let id = Number(from), end = Number(to); id < end; id++) batchOf.set(id, batch);
    }
  }
  return (id) => {
    const [epoch, batch] = batchOf.get(id)!;
    return [sender, epoch, batch, id, horizons.get(epoch)!];
  };
}
