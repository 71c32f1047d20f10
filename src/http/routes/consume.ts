import { getRuntimeKey } from "hono/adapter";
import * as v from "valibot";
import { type Consumer, createConsumer } from "../../consume/consumer.ts";
import { checkConsumer, type ConsumerOptions } from "../../consume/options.ts";
import { check } from "../../model/check.ts";
import { invalidArgument } from "../../model/errors.ts";
import { LIMITS } from "../../model/limits.ts";
import { AnyMessage, type AnyMessageType, type MessageType, typeKey } from "../../model/message-type.ts";
import { groupStore } from "../../postgres/store/sql-store.ts";
import { duration as milliseconds, flag, integer, list, oneOf, options, type Schema } from "../../util/checks.ts";
import type { Duration } from "../../util/duration.ts";
import type { PullBody, PullTypesBody } from "../api.ts";
import { duration, forRemote, limits, nullish, position, text, typeFields, wholeNumber } from "../fields.ts";
import { withFittingClaims } from "../reply-size.ts";
import { type Call, done, type Route, route } from "../route.ts";
import { LongPolls } from "../shared/long-polls.ts";
import { checkOnly } from "../topic-types.ts";
import { hintedPull, hintedSettle } from "./hinted.ts";
import { paddedPoll } from "./padded-poll.ts";

/** Proxies commonly time out after a minute. */
export const MAX_WAIT_MS = 55_000;
/** A shorter wait could end before the shared one has claimed at all, and so hide messages or an error. */
const MIN_SHARED_WAIT_MS = 1000;

export function consumeRoutes(): Route[] {
  const hint = v.pipe(v.looseObject({}, "must be an object"), forRemote());
  const pullBody = options({
    types: nullish(v.union(
      [v.pipe(list(options(typeFields())), v.minLength(1, "must list at least one type")), v.literal("any")],
      'must be a list of { name, version }, or "any"',
    )),
    versions: nullish(v.pipe(list(wholeNumber(1)), v.minLength(1, "must list at least one version"))),
    max: nullish(wholeNumber(1)),
    wait: nullish(duration()),
    bindings: nullish(list(text())),
    start: nullish(position()),
    batchSize: nullish(wholeNumber(1)),
    ordering: nullish(oneOf(["key", "none"])),
    retry: nullish(
      options({ attempts: nullish(wholeNumber(1)), backoff: nullish(duration()), maxBackoff: nullish(duration()) }),
    ),
    lease: nullish(duration()),
    pollInterval: nullish(duration()),
    tombstones: nullish(flag()),
    limits: nullish(limits()),
    onDead: nullish(oneOf(["continue", "hold"])),
    hint: nullish(hint),
  });
  return [
    route({
      name: "POST /topics/:topic/groups/:group/pull",
      scope: "consume",
      // `listedTypes` checks that it has one of `types` and `versions`.
      body: pullBody as unknown as Schema<PullBody | PullTypesBody, v.InferOutput<typeof pullBody>>,
      async handle(call) {
        const { c, params: { topic, group } } = call;
        const { types, versions, max: givenMax, wait, pollInterval, hint, ...rest } = call.body;
        const max = check(v.optional(integer(1, LIMITS.batchMessages)), givenMax, "max");
        const waitMs = Math.min(check(milliseconds(), wait ?? 0, "wait"), MAX_WAIT_MS);
        // A caller must not be able to make the server query in a tight loop.
        const settings = {
          ...rest,
          group,
          pollInterval: check(milliseconds(50), pollInterval ?? "1s", "pollInterval"),
        };
        const accepted = listedTypes(call, types, versions);
        if (hint) return await hintedPull(call, checkConsumer(accepted, settings), hint);
        const { signal } = c.req.raw;
        if (waitMs > 0 && getRuntimeKey() === "workerd") {
          return await paddedPoll(call, await consumerFor(call, accepted, settings), { max, wait: waitMs });
        }
        if (waitMs < MIN_SHARED_WAIT_MS) {
          return await (await consumerFor(call, accepted, settings)).pull({ max, wait: waitMs, signal });
        }
        const { longPolls, lifetime } = await call.shared();
        const key = JSON.stringify([topic, types, versions, settings]);
        return await longPolls.use(key, () => new LongPolls(), async (polls) => {
          const consumer = await consumerFor(call, accepted, settings, polls);
          return await lifetime.run(
            signal,
            (stop) => polls.poll((ms) => consumer.pull({ max, wait: ms, signal: stop }), waitMs, stop),
          );
        });
      },
    }),
    route({
      name: "POST /topics/:topic/groups/:group/settle",
      scope: "consume",
      body: options({
        lease: text(),
        done: nullish(list(wholeNumber(1))),
        failed: nullish(list(options({
          id: wholeNumber(1),
          error: v.unknown(),
          stack: nullish(text()),
          permanent: nullish(flag()),
          retryAfter: nullish(duration()),
        }))),
        results: nullish(
          v.pipe(v.looseObject({}, "must be an object"), v.description("By id, of those that are done.")),
        ),
        keepFor: nullish(duration()),
        hint: nullish(hint),
      }),
      async handle(call) {
        const { lease, hint, keepFor, ...settlement } = call.body;
        if (hint) return await hintedSettle(call, lease, settlement, hint) as never;
        return await done((await leaseHolder(call, keepFor)).settle(lease, settlement));
      },
    }),
    route({
      name: "POST /topics/:topic/groups/:group/extend",
      scope: "consume",
      body: options({ lease: text() }),
      handle: async (call) => (await leaseHolder(call)).extend(call.body.lease),
    }),
  ];
}

/** `versions` is short for types that have no name. */
function listedTypes(
  call: Call,
  types: MessageType[] | "any" | undefined,
  versions: number[] | undefined,
): MessageType[] | AnyMessageType {
  const listed = types ?? versions?.map((version) => ({ version }));
  if (!listed || (types && versions)) {
    throw invalidArgument(
      `Invalid body: ${listed ? "both types and versions are given" : "types or versions is required"}`,
      'Give "types": [{ "name": "OrderPaid", "version": 1 }], or "versions": [1] for messages that have no name.',
    );
  }
  if (listed === "any") return AnyMessage;
  const distinct = new Map(listed.map((type) => [typeKey(type), type]));
  // A remote client leaves it to the router to refuse a type that is listed twice, perhaps with two schemas.
  const wanted = (call.body as { hint?: unknown }).hint ? listed : [...distinct.values()];
  return wanted.map((type) => checkOnly(call.types(call.params.topic, type)));
}

/** Settling and extending do not declare the group, so the version here is never used. */
function leaseHolder(call: Call, keepFor?: Duration): Promise<Pick<Consumer, "settle" | "extend">> {
  return consumerFor(call, { version: 1 }, { group: call.params.group, results: keepFor !== undefined && { keepFor } });
}

/** It finds its topic by name in each statement, so none of them waits for a look-up. */
async function consumerFor(
  { shared, params }: Call,
  types: MessageType | MessageType[] | AnyMessageType,
  given: ConsumerOptions,
  polls?: LongPolls,
): Promise<Consumer> {
  const { context, lifetime, store, wakeups, topic } = await shared();
  const settings = checkConsumer(types, given);
  settings.onError = context.onError;
  const own = withFittingClaims(groupStore(context, wakeups, topic(params.topic), settings));
  const group = polls?.observe(own, settings.lease) ?? own;
  return createConsumer({ store, group, topic: params.topic, settings, log: context.log }, lifetime, (work) => work());
}
