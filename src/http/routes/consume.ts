import { getRuntimeKey } from "hono/adapter";
import * as v from "valibot";
import { check, duration as milliseconds, flag, list, oneOf, options } from "../../base/check.ts";
import type { Consumer } from "../../consume/consumer.ts";
import { duration, maybe, position, text, whole } from "../fields.ts";
import { replies } from "../replies.ts";
import { type Call, done, type Route, route } from "../route.ts";
import { paddedPoll } from "./padded-poll.ts";

/** Proxies commonly give up on a reply after a minute. */
const MAX_WAIT_MS = 55_000;

export function consumeRoutes(): Route[] {
  const { Done, Pulled } = replies();
  return [
    route({
      name: "POST /topics/:topic/groups/:group/pull",
      id: "pull",
      summary: "Lease messages for a group, which the first pull creates",
      scope: "consume",
      body: options({
        versions: v.pipe(list(whole(1)), v.minLength(1, "must list at least one version")),
        max: maybe(whole(1)),
        wait: maybe(duration()),
        bindings: maybe(list(text())),
        start: maybe(position()),
        batchSize: maybe(whole(1)),
        ordering: maybe(oneOf(["key", "none"])),
        retry: maybe(options({ attempts: maybe(whole(1)), backoff: maybe(duration()), maxBackoff: maybe(duration()) })),
        lease: maybe(duration()),
        pollInterval: maybe(duration()),
        tombstones: maybe(flag()),
      }),
      reply: Pulled,
      async handle(call) {
        const { c, client, types, params: { topic, group } } = call;
        const { versions, max, wait, pollInterval, ...rest } = call.body;
        const waitMs = Math.min(check(milliseconds(), wait ?? 0, "wait"), MAX_WAIT_MS);
        // A caller must not be able to make the server query in a tight loop.
        const pollMs = check(milliseconds(50), pollInterval ?? "1s", "pollInterval");
        const accepted = [...new Set(versions)].map((version) => types(topic, version));
        const consumer = (await client()).consumer(topic, accepted, { ...rest, group, pollInterval: pollMs });
        if (waitMs > 0 && getRuntimeKey() === "workerd") return await paddedPoll(call, consumer, { max, wait: waitMs });
        return await consumer.pull({ max, wait: waitMs, signal: c.req.raw.signal });
      },
    }),
    route({
      name: "POST /topics/:topic/groups/:group/settle",
      id: "settle",
      summary: "End a lease; a message in neither list goes back without using an attempt",
      scope: "consume",
      body: options({
        lease: text(),
        done: maybe(list(whole(1))),
        failed: maybe(list(options({
          id: whole(1),
          error: v.unknown(),
          permanent: maybe(flag()),
          retryAfter: maybe(duration()),
        }))),
      }),
      reply: Done,
      async handle(call) {
        const { lease, ...settlement } = call.body;
        return await done((await leaseHolder(call)).settle(lease, settlement));
      },
    }),
    route({
      name: "POST /topics/:topic/groups/:group/extend",
      id: "extend",
      summary: "Give a lease its full duration again",
      scope: "consume",
      body: options({ lease: text() }),
      reply: v.object({ expiresAt: v.pipe(v.string(), v.isoTimestamp()) }),
      handle: async (call) => (await leaseHolder(call)).extend(call.body.lease),
    }),
  ];
}

/** Settling and extending do not declare the group, so the version here is never used. */
async function leaseHolder({ client, params }: Call): Promise<Pick<Consumer, "settle" | "extend">> {
  return (await client()).consumer(params.topic, { version: 1 }, { group: params.group });
}
