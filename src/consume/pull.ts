/** Claims for a caller that settles by itself. */
import type { Message } from "../model/message.ts";
import type { Unsubscribe } from "../model/store.ts";
import { Alarm, onAbort, performance } from "../util/timers.ts";
import { ClaimSchedule } from "./claim-schedule.ts";
import { decodeClaim } from "./decode.ts";
import { logFailures, reportFailures } from "./failures.ts";
import type { Member } from "./member.ts";

export interface Pulled<Received = Message> {
  /** Opaque text for `settle` and `extend`, or `null` when there are no messages. */
  lease: string | null;
  expiresAt: Date | null;
  messages: Received[];
}

/**
 * A claim passes only so many messages that it cannot deliver. A pull goes on through such a run for at least this many
 * claims, and after that only while its `wait` lasts. One that was given no `wait` has no time to keep to.
 */
const MIN_CLAIMS = 3;
const MIN_CLAIMS_WITHOUT_WAIT = 64;

export async function pull(member: Member, max: number, waitMs: number, stop: AbortSignal): Promise<Pulled> {
  const { group, settings } = member;
  const deadline = performance.now() + waitMs;
  const minClaims = waitMs > 0 ? MIN_CLAIMS : MIN_CLAIMS_WITHOUT_WAIT;
  const schedule = new ClaimSchedule(settings);
  const alarm = new Alarm();
  const forget = onAbort(stop, alarm.ring);
  let unsubscribe: Unsubscribe | undefined;
  try {
    for (let claims = 0; !stop.aborted; claims++) {
      if (claims >= minClaims && performance.now() >= deadline) break;
      schedule.claiming();
      const claimed = logFailures(member, await group.claim({ max, ownLeases: [] }));
      if (claimed.token !== null) {
        const { messages, record } = await decodeClaim(settings, claimed, stop);
        // An aborted call has no receiver, so what it claimed is released at once.
        const keep = stop.aborted ? [] : messages.map((message) => message.id);
        if (keep.length < claimed.count) {
          reportFailures(member, record.takeFailures());
          const { failed } = record.toSettle();
          logFailures(member, await group.settle(claimed.token, { failed, keep }, "lenient"));
        }
        if (keep.length === 0) continue;
        return { lease: claimed.token, expiresAt: new Date(Date.parse(claimed.now) + settings.lease), messages };
      }
      if (claimed.more) continue;

      if (performance.now() >= deadline) break;
      schedule.claimed(claimed);
      unsubscribe ??= group.subscribe(claimed, (reason) => {
        schedule.expect(0, reason);
        alarm.ring();
      });
      const leftMs = (): number => Math.min(deadline - performance.now(), schedule.waitMs());
      do await alarm.wait(leftMs()); while (!stop.aborted && leftMs() > 0);
    }
    return { lease: null, expiresAt: null, messages: [] };
  } finally {
    forget();
    await unsubscribe?.();
  }
}
