/** A group's part of the store interface, for pgtopic/remote. It extends a lease by the route that `pull` has. */
import * as v from "valibot";
import { decode } from "../../../consume/decode.ts";
import { checkConsumer, type ConsumerSettings } from "../../../consume/options.ts";
import { check } from "../../../model/check.ts";
import { boundedText } from "../../../model/describe-error.ts";
import { invalidArgument } from "../../../model/errors.ts";
import type { Claim, WireClaim } from "../../../model/lease.ts";
import { LIMITS } from "../../../model/limits.ts";
import { AnyMessage } from "../../../model/message-type.ts";
import type { GroupStore } from "../../../model/store.ts";
import { claim } from "../../../postgres/store/claim.ts";
import { groupStore as sqlGroup } from "../../../postgres/store/sql-store.ts";
import { duration as milliseconds, flag, list, oneOf, options } from "../../../util/checks.ts";
import { limits, nullish, position, text, typeFields, wholeNumber } from "../../fields.ts";
import { digest } from "../../idempotency.ts";
import { replies } from "../../replies.ts";
import { type Call, done, type Route, route } from "../../route.ts";
import { checkOnly } from "../../topic-types.ts";

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

export function groupStoreRoutes(): Route[] {
  const uuid = v.pipe(text(), v.regex(UUID, "must be a UUID"));
  const count = v.pipe(wholeNumber(0), v.transform((given) => Math.min(given, LIMITS.batchMessages)));
  const ms = v.pipe(wholeNumber(0), v.maxValue(2 ** 44, "is too long"));
  const ids = v.optional(list(wholeNumber(1)), []);
  const time = v.pipe(v.string(), v.isoTimestamp());
  const failures = v.array(v.object({ version: v.number(), outcome: v.string(), ids: v.array(v.number()) }));
  return [
    route({
      name: "POST /topics/:topic/groups/:group/store/claim",
      id: "storeClaim",
      summary: "For pgtopic/remote: send one claim, and get its messages with what a consumer's loop needs to know",
      scope: "consume",
      detailedErrors: true,
      // Other fields are dropped: a consumer sends all its settings.
      body: v.object({
        settings: v.object({
          types: v.union([list(options(typeFields())), v.literal("any")], 'must be a list of types, or "any"'),
          bindings: list(text()),
          start: position(),
          ordering: oneOf(["key", "none"]),
          retry: options({ attempts: wholeNumber(1), backoff: ms, maxBackoff: ms }),
          lease: ms,
          limits: nullish(limits()),
          onDead: oneOf(["continue", "hold"]),
          tombstones: nullish(flag()),
        }),
        hasStatedLimits: nullish(flag()),
        max: count,
        ownLeases: list(uuid),
        settle: nullish(uuid),
        presence: nullish(v.object({ id: uuid, ttlMs: ms, joined: flag() })),
        capacity: nullish(v.object({ free: count, ahead: count })),
        breakerOpenMs: nullish(ms),
        backOff: nullish(v.pipe(wholeNumber(0), v.maxValue(2 ** 31 - 1, "is too large"))),
      }),
      reply: v.object({
        ...v.entriesFromList(
          ["compacted", "keyed", "isolated", "wantsIsolation", "more", "atGap", "hasLimits"],
          v.boolean(),
        ),
        ...v.entriesFromList(["token", "limitedBy"], v.nullable(v.string())),
        ...v.entriesFromList(["count", "parked"], v.number()),
        ...v.entriesFromList(["blockedBy", "settled"], v.nullable(v.number())),
        now: time,
        nextDueAt: v.nullable(time),
        failures,
        messages: v.array(replies().Message),
        hasWakeups: v.boolean(),
      }),
      async handle(call) {
        const { settings: { types, ...given }, hasStatedLimits, presence, ...request } = call.body;
        const { topic, group } = call.params;
        const accepted = types === "any" ? AnyMessage : types.map((type) => checkOnly(call.types(topic, type)));
        const settings = checkConsumer(accepted, { ...given, group });
        const { context, lifetime, topic: byName } = await call.shared();
        lifetime.assertOpen();
        const claimed = await lifetime.track(claim(
          { context, topic: byName(topic), settings, hasStatedLimits },
          { ...request, presence: presence && { ...presence, id: await presenceId(call, presence.id) } },
        ));
        const hasWakeups = context.notify && context.capabilities.listen;
        return { ...await withoutInvalid(await groupStore(call), settings, claimed), hasWakeups };
      },
    }),
    route({
      name: "POST /topics/:topic/groups/:group/store/settle",
      id: "storeSettle",
      summary: "For pgtopic/remote: record a lease's outcomes so far, and keep the messages that are still to run",
      scope: "consume",
      detailedErrors: true,
      body: options({
        token: uuid,
        mode: oneOf(["strict", "lenient"]),
        done: ids,
        keep: ids,
        failed: v.optional(
          list(options({
            id: wholeNumber(1),
            error: v.pipe(text(), v.transform((error) => boundedText(error, LIMITS.errorChars))),
            stack: nullish(v.pipe(text(), v.transform((stack) => boundedText(stack, LIMITS.stackChars)))),
            permanent: nullish(flag()),
            retryAfterMs: nullish(ms),
          })),
          [],
        ),
      }),
      reply: v.object({ done: v.number(), failures, dueInMs: v.nullable(v.number()) }),
      async handle(call) {
        const { token, mode, ...outcomes } = call.body;
        for (const { retryAfterMs = 0 } of outcomes.failed) check(milliseconds(), retryAfterMs, "retryAfterMs");
        const all = [...outcomes.done, ...outcomes.keep, ...outcomes.failed.map(({ id }) => id)];
        if (new Set(all).size < all.length) {
          throw invalidArgument("Invalid body: a message has two outcomes", "List each id once.");
        }
        const { done, failures, dueInMs } = await (await groupStore(call)).settle(token, outcomes, mode);
        return { done, failures, dueInMs };
      },
    }),
    route({
      name: "POST /topics/:topic/groups/:group/store/leave",
      id: "storeLeave",
      summary: "For pgtopic/remote: end the presence of a consumer that has stopped",
      scope: "consume",
      detailedErrors: true,
      body: options({ id: uuid }),
      reply: replies().Done,
      handle: async (call) => done((await groupStore(call)).leave(await presenceId(call, call.body.id))),
    }),
  ];
}

/** Only a claim declares the group, so the types here are never used. */
async function groupStore({ shared, params }: Call): Promise<Pick<GroupStore, "settle" | "leave">> {
  const settings = checkConsumer(AnyMessage, { group: params.group });
  const { context, wakeups, topic } = await shared();
  return sqlGroup(context, wakeups, topic(params.topic), settings);
}

/** All workers share one table of instances, whose ids `GET /workers` shows. A hashed id cannot name another's. */
function presenceId({ params }: Call, given: string): Promise<string> {
  return digest([given, params.topic, params.group]);
}

/** As a pull does, this dead-letters what does not fit the router's types. The caller gets the rest of the lease. */
async function withoutInvalid(
  group: Pick<GroupStore, "settle">,
  settings: ConsumerSettings,
  claimed: Claim,
): Promise<Omit<WireClaim, "hasWakeups">> {
  const { now, compacted, keyed, isolated, wantsIsolation, parked, blockedBy, atGap, hasLimits, limitedBy, nextDueAt } =
    claimed;
  let { token, more, failures } = claimed;
  const { messages, invalid } = await decode(settings, claimed);
  if (token !== null && messages.length < claimed.count) {
    const outcomes = { failed: invalid.map(({ failure }) => failure), keep: messages.map(({ id }) => id) };
    failures = [...failures, ...(await group.settle(token, outcomes, "lenient")).failures];
    more = true;
    if (messages.length === 0) token = null;
  }
  const state = {
    now,
    compacted,
    keyed,
    isolated,
    wantsIsolation,
    parked,
    blockedBy,
    atGap,
    hasLimits,
    limitedBy,
    nextDueAt,
  };
  return { ...state, token, more, failures, messages, count: messages.length, settled: claimed.settled };
}
