/**
 * Polls for a client's idle groups in one statement, which also renews their presences. It only ever wakes a consumer,
 * whose own claim then decides, so anything that it cannot rule out counts as work.
 */
import type { ClaimRequest, PresenceReport } from "../../model/lease.ts";
import type { GroupStore, WakeReason } from "../../model/store.ts";
import { after, performance } from "../../util/timers.ts";
import type { Context } from "../context.ts";
import { watchedDatabase } from "../deadline.ts";
import { execute, millis } from "../sql.ts";
import type { ResolvedTopic } from "../topic-shape.ts";
import type { SqlClaim } from "./claim.ts";

/**
 * An idle consumer still claims after this many of its poll intervals, since a claim also tidies the cursor. For 40
 * groups at the default interval, that adds 0.13 statements a second.
 */
const POLLS_PER_CLAIM = 300;

interface Idle {
  topic: ResolvedTopic;
  groupId: number;
  presence: PresenceReport;
  pollInterval: number;
  wake(): void;
}

export class IdlePoll {
  readonly #context: Context;
  /** By the id of the presence. */
  readonly #idle = new Map<string, Idle>();
  #timer: { at: number; cancel(): void } | undefined;
  #isPolling = false;

  constructor(context: Context) {
    this.#context = context;
  }

  /** The same store, except that a running consumer leaves its polling to this once a claim has found nothing. */
  share(group: GroupStore<SqlClaim>, pollInterval: number): GroupStore<SqlClaim> {
    const subscribers = new Set<(reason: WakeReason) => void>();
    const wake = (): void => subscribers.forEach((subscriber) => subscriber("change"));
    return {
      ...group,
      claim: async (request) => {
        const { presence } = request;
        if (presence) this.#idle.delete(presence.id);
        const claim = await group.claim(request);
        if (!presence || !isIdle(request, claim)) return claim;
        this.#idle.set(presence.id, { topic: claim.topic, groupId: claim.groupId, presence, pollInterval, wake });
        this.#pollWithin(pollInterval);
        return { ...claim, pollInMs: pollInterval * POLLS_PER_CLAIM };
      },
      subscribe(since, subscriber): () => Promise<void> {
        const unsubscribe = group.subscribe(since, subscriber);
        subscribers.add(subscriber);
        return () => (subscribers.delete(subscriber), unsubscribe());
      },
      leave: (presenceId) => {
        this.#idle.delete(presenceId);
        if (this.#idle.size === 0) this.#cancelTimer();
        return group.leave(presenceId);
      },
    };
  }

  #cancelTimer(): void {
    this.#timer?.cancel();
    this.#timer = undefined;
  }

  #pollWithin(ms: number): void {
    const at = performance.now() + ms;
    if (this.#isPolling || (this.#timer && this.#timer.at <= at)) return;
    this.#cancelTimer();
    this.#timer = { at, cancel: after(ms, () => void this.#poll()) };
  }

  async #poll(): Promise<void> {
    this.#timer = undefined;
    const asked = [...this.#idle.values()];
    if (asked.length === 0) return;
    this.#isPolling = true;
    // After an error each consumer claims, and so reports it and backs off as usual.
    const woken = await withWork(this.#context, asked).catch(() => asked);
    this.#isPolling = false;
    for (const { presence, wake } of woken) if (this.#idle.delete(presence.id)) wake();
    const intervals = [...this.#idle.values()].map(({ pollInterval }) => pollInterval);
    if (intervals.length > 0) this.#pollWithin(Math.min(...intervals));
  }
}

function isIdle({ max, ownLeases, breakerOpenMs }: ClaimRequest, claim: SqlClaim): boolean {
  return max > 0 && ownLeases.length === 0 && !breakerOpenMs &&
    claim.count === 0 && !claim.more && !claim.atGap && claim.limitedBy === null;
}

/** Those whose topic may have work for one of them, or whose presence has gone. */
async function withWork(context: Context, idle: Idle[]): Promise<Idle[]> {
  const { names: n } = context;
  const topics = [...new Map(idle.map(({ topic }) => [topic.id, topic])).values()];
  const queries = topics.map((topic) =>
    dueSql(topic, idle.filter((each) => each.topic.id === topic.id).map(({ groupId }) => groupId))
  );
  const presences = idle.map(({ presence }) => presence);
  const rows = await execute<{ id: string }>(
    watchedDatabase(context),
    `WITH own AS (SELECT id, ${millis("ms")} AS ttl FROM unnest($1::uuid[], $2::bigint[]) own (id, ms)),
     renewed AS (
       UPDATE ${n.workerInstance} i SET heartbeat_at = ${n.now}, expires_at = ${n.now} + own.ttl
       FROM own WHERE i.id = own.id AND i.id IN (
         SELECT id FROM ${n.workerInstance} w JOIN own USING (id)
         WHERE expires_at > ${n.now} AND heartbeat_at <= ${n.now} - ttl / 3 FOR NO KEY UPDATE OF w SKIP LOCKED))
     SELECT id::text FROM own WHERE NOT EXISTS (SELECT FROM ${n.workerInstance} WHERE id = own.id AND expires_at > ${n.now})
     UNION ALL
     SELECT id::text FROM unnest($3::bigint[], ${n.schema}.probe($4::text[])) due (id, at) WHERE at <= ${n.now}`,
    [presences.map(({ id }) => id), presences.map(({ ttlMs }) => ttlMs), topics.map(({ id }) => id), queries],
  );
  const ids = new Set(rows.map(({ id }) => id));
  return idle.filter(({ topic, presence }) => ids.has(`${topic.id}`) || ids.has(presence.id));
}

/** The earliest time at which one of the groups can claim something. A deleted group has to find that out at once. */
function dueSql({ id, names: n }: ResolvedTopic, groupIds: number[]): string {
  return `SELECT min(CASE
      WHEN c.group_id IS NULL THEN '-infinity'
      WHEN c.paused THEN NULL
      WHEN c.claimed < head.id OR c.low_from IS NOT NULL OR (SELECT ${n.asOwner}('find missed rows', head.id)) = 1
        OR (c.by_tenant AND EXISTS (SELECT FROM ${n.tenant} WHERE group_id + 0 = c.group_id AND waiting)) THEN '-infinity'
      ELSE least(c.next_due_at,
        (SELECT due_at FROM ${n.schema}.next_due_${id}(c.group_id, ${n.now}, c.ready_from, NULL)),
        (SELECT min(expires_at) FROM ${n.lease} WHERE group_id = c.group_id AND token = ANY (c.leases))) END)
    FROM (SELECT coalesce(max(id), 0) AS id FROM ${n.messageLog}) head, unnest('{${groupIds}}'::bigint[]) g (id)
    LEFT JOIN LATERAL (SELECT * FROM ${n.cursor} WHERE group_id = g.id ORDER BY epoch DESC LIMIT 1) c ON true`;
}
