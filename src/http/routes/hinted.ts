/**
 * A pull or a settle that has a `hint`. pgtopic/remote runs the library's own consumer, and the hints carry what its
 * scheduler and the store tell each other. Such a pull is exactly one claim.
 */
import * as v from "valibot";
import { decodeClaim } from "../../consume/decode.ts";
import type { FailedMessage } from "../../consume/consumer.ts";
import { checkConsumer, type ConsumerSettings } from "../../consume/options.ts";
import type { Pulled } from "../../consume/pull.ts";
import { check } from "../../model/check.ts";
import { boundedText, describeError } from "../../model/describe-error.ts";
import { invalidArgument } from "../../model/errors.ts";
import type { ClaimHint, ClaimRequest, Reports, Settled } from "../../model/lease.ts";
import { LIMITS } from "../../model/limits.ts";
import { AnyMessage } from "../../model/message-type.ts";
import { assertReportsFit } from "../../model/reports.ts";
import type { GroupStore } from "../../model/store.ts";
import { claim, type SqlClaim } from "../../postgres/store/claim.ts";
import { groupStore } from "../../postgres/store/sql-store.ts";
import { duration, flag, lazily, list, oneOf, options, type Schema } from "../../util/checks.ts";
import { inspectJson } from "../../util/json.ts";
import { isStorableText } from "../../util/text.ts";
import { nullish, text, wholeNumber } from "../fields.ts";
import { digest } from "../idempotency.ts";
import { withFittingClaims } from "../reply-size.ts";
import type { Call } from "../route.ts";
import { NOTHING } from "../shared/long-polls.ts";

const schemas = /* @__PURE__ */ lazily(() => {
  const token = v.pipe(text(), v.uuid("must be a lease"));
  const count = v.pipe(wholeNumber(0), v.transform((given) => Math.min(given, LIMITS.batchMessages)));
  const ms = v.pipe(wholeNumber(0), v.maxValue(2 ** 44, "is too long"));
  const byId = nullish(v.record(
    v.pipe(text(), v.regex(/^[1-9]\d{0,15}$/, "must be an id")),
    v.pipe(v.string(), v.check(isReport, "must be JSON text")),
  ));
  const reports = nullish(options({ keepFor: duration(1), results: byId, progress: byId }));
  const integer = v.pipe(wholeNumber(0), v.maxValue(2 ** 31 - 1, "is too large"));
  const request = {
    max: count,
    maxBytes: nullish(wholeNumber(1)),
    ownLeases: list(token),
    settle: nullish(list(token)),
    reports,
    presence: nullish(v.object({ id: text(), ttlMs: ms, joined: flag() })),
    capacity: nullish(v.object({ free: count, ahead: count })),
    breakerOpenMs: nullish(ms),
    probe: nullish(integer),
    backOff: nullish(integer),
  } satisfies Record<keyof ClaimRequest, unknown>;
  return {
    token,
    claim: options({ ...request, hasStatedLimits: flag() }),
    leave: options({ leave: text() }),
    checkIn: options({ checkIn: list(token), reports }),
    settle: options({ mode: oneOf(["strict", "lenient"]), keep: v.optional(list(wholeNumber(1)), []), reports }),
  };
});

function isReport(json: string): boolean {
  try {
    return json === "" || (inspectJson(JSON.parse(json)), isStorableText(json));
  } catch {
    return false;
  }
}

/** Checks a hint, with the size of any reports in it. */
async function checkHint<Hint extends { reports?: Reports | undefined }>(
  call: Call,
  schema: Schema<unknown, Hint>,
  given: object,
): Promise<Hint> {
  const hint = check(schema, given, "hint");
  assertReportsFit(hint.reports, (await call.shared()).context.maxPayloadBytes);
  return hint;
}

export async function hintedPull(
  call: Call,
  settings: ConsumerSettings,
  given: object,
): Promise<Pulled & { hint?: ClaimHint | number[] }> {
  const own = await storeOf(call, settings);
  if ("leave" in given) {
    await own.leave(await presenceId(call, check(schemas().leave, given, "hint").leave));
    return NOTHING;
  }
  if ("checkIn" in given) {
    const { checkIn, reports } = await checkHint(call, schemas().checkIn, given);
    return { ...NOTHING, hint: await own.checkIn(checkIn, reports) };
  }
  const { hasStatedLimits, presence, ...request } = await checkHint(call, schemas().claim, given);
  const { context, lifetime, topic } = await call.shared();
  const handle = { context, topic: topic(call.params.topic), settings, hasStatedLimits };
  const group = withFittingClaims({ ...own, claim: (each) => claim(handle, each) });
  lifetime.assertOpen();
  const id = presence && await presenceId(call, presence.id);
  const claimed = await lifetime.track(group.claim({ ...request, presence: presence && { ...presence, id: id! } }));
  const hint = { ...withoutInternals(claimed as SqlClaim), hasWakeups: context.notify && context.capabilities.listen };
  // Reports come back as text within JSON, which may take several times their length.
  hint.maxReportBytes = Math.min(hint.maxReportBytes, Math.floor(call.maxBodyBytes / 4));

  // As any pull does, this dead-letters what does not fit the router's types. The caller gets the rest of the lease.
  const { messages, record } = await decodeClaim(settings, claimed);
  if (messages.length < claimed.count) {
    hint.failures.push(...(await group.settle(claimed.token!, record.toSettle(), "lenient")).failures);
    hint.more = true;
  }
  if (messages.length === 0) return { ...NOTHING, hint };
  return { lease: claimed.token, expiresAt: new Date(Date.parse(claimed.now) + settings.lease), messages, hint };
}

/** So a new field of `Claim` reaches the remote client by itself, and the compiler asks about one of `SqlClaim`. */
const INTERNALS: Record<Exclude<keyof SqlClaim, keyof ClaimHint> | "status" | "testClock", true> = {
  status: true,
  testClock: true,
  token: true,
  count: true,
  takeMessages: true,
  clock: true,
  pollInMs: true,
  sentAt: true,
  receivedAt: true,
  topic: true,
  groupId: true,
  row: true,
  overdue: true,
  clockBehindMs: true,
  order: true,
};

function withoutInternals(claimed: SqlClaim): Omit<ClaimHint, "hasWakeups"> {
  return Object.fromEntries(Object.entries(claimed).filter(([name]) => !(name in INTERNALS))) as never;
}

export async function hintedSettle(
  call: Call,
  lease: string,
  { done = [], failed = [] }: { done?: number[] | undefined; failed?: FailedMessage[] | undefined },
  given: object,
): Promise<{ hint: Settled }> {
  const { mode, keep, reports } = await checkHint(call, schemas().settle, given);
  const all = [...done, ...keep, ...failed.map(({ id }) => id)];
  if (new Set(all).size < all.length) {
    throw invalidArgument("Invalid body: a message has two outcomes", "List each id once.");
  }
  const failures = failed.map(({ id, error, stack, permanent, retryAfter }) => ({
    id,
    error: describeError(error),
    stack: stack && boundedText(stack, LIMITS.stackChars),
    permanent,
    retryAfterMs: check(v.optional(duration()), retryAfter, "retryAfter"),
  }));
  // Only a claim declares the group, so the types here are never used.
  const group = await storeOf(call, checkConsumer(AnyMessage, { group: call.params.group }));
  return {
    hint: await group.settle(check(schemas().token, lease, "lease"), { done, keep, failed: failures, reports }, mode),
  };
}

async function storeOf({ shared, params }: Call, settings: ConsumerSettings): Promise<GroupStore> {
  const { context, wakeups, topic } = await shared();
  return groupStore(context, wakeups, topic(params.topic), settings);
}

/** All workers share one table of instances, whose ids `GET /workers` shows. A hashed id cannot name another's. */
function presenceId({ params }: Call, given: string): Promise<string> {
  return digest([given, params.topic, params.group]);
}
