/** Passes a group's notifications on, as server-sent events. They hold no message, and no id. */
import { internalsOf } from "../../client-internals.ts";
import { checkName } from "../../model/check.ts";
import type { WakeReason } from "../../model/store.ts";
import { roundTrip } from "../../postgres/retry.ts";
import { requireCursor } from "../../postgres/store/cursor.ts";
import { withTopic } from "../../postgres/topic-handle.ts";
import { Alarm, onAbort } from "../../util/timers.ts";
import { type Route, route } from "../route.ts";
import { eventsReply, HEARTBEAT, HEARTBEAT_MS } from "../sse/events.ts";

export function wakeupsRoute(): Route {
  return route({
    name: "GET /topics/:topic/groups/:group/wakeups",
    scope: "consume",
    sendsEvents: true,
    async handle({ c, client, params, holdClient }) {
      const group = checkName(params.group, "group");
      const { context, lifetime, wakeups } = internalsOf(await client());
      const [topicId, { groupId }] = await withTopic(
        context,
        params.topic,
        async (topic) =>
          [topic.id, await roundTrip(context, (db) => requireCursor(db, topic, group, { lock: false }))] as const,
      );
      if (c.req.method === "HEAD") return eventsReply(c, null);

      // A set, so that a reader which stalls costs three entries at most. It has missed what came before this request.
      const reasons = new Set<WakeReason>(["room"]);
      const alarm = new Alarm();
      const release = holdClient();
      const unsubscribe = wakeups.subscribe(topicId, (reason) => (reasons.add(reason), alarm.ring()), groupId);
      const cleanups: (() => void)[] = [];
      let ending: Promise<void> | undefined;
      let cancelled = false;
      function end(): Promise<void> {
        alarm.ring();
        for (const cleanup of cleanups.splice(0)) cleanup();
        return ending ??= unsubscribe().finally(release);
      }
      cleanups.push(onAbort(c.req.raw.signal, end), lifetime.onClose(end));

      const events = new ReadableStream<Uint8Array>({
        async pull(controller): Promise<void> {
          if (reasons.size === 0 && !ending) await alarm.wait(HEARTBEAT_MS);
          if (ending) return cancelled ? undefined : controller.close();
          const text = Array.from(reasons, (reason) => `data: "${reason}"\n\n`).join("") || HEARTBEAT;
          reasons.clear();
          controller.enqueue(new TextEncoder().encode(text));
        },
        cancel: () => (cancelled = true, end()),
      }, { highWaterMark: 0 });
      return eventsReply(c, events);
    },
  });
}
