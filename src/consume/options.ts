import * as v from "valibot";
import { bindingPatterns } from "../model/bindings.ts";
import { check, nameText } from "../model/check.ts";
import { invalidArgument } from "../model/errors.ts";
import { type GroupLimits, groupLimits } from "../model/group-limits.ts";
import type { ErrorListener } from "../model/handler-errors.ts";
import type { GroupSettings } from "../model/lease.ts";
import { CLIENT_LIMITS as LIMITS } from "../model/limits.ts";
import { type AnyMessageType, checkMessageType, type MessageType, type TypeId, typeId } from "../model/message-type.ts";
import { type Position, position } from "../model/position.ts";
import { KEEP_FOR_MS } from "../model/reports.ts";
import { callback, duration, flag, integer, oneOf, options, type Schema } from "../util/checks.ts";
import type { Duration } from "../util/duration.ts";
import type { HandlerPolicy } from "./handler.ts";

export interface ConsumerOptions {
  /** Each group receives every message once, shared among its consumers. */
  group: string;
  /** Routing-key patterns: `*` is one dot-separated word, `#` any number. Default: every message. */
  bindings?: readonly string[];
  /** Where a new group starts. Default `"earliest"`. */
  start?: Position;
  /** Handlers at once in this consumer. Default 16. Transactional ones also leave one of the pool's connections free. */
  concurrency?: number;
  /**
   * The most messages in one claim. Claims are smaller for slow handlers. Default 1,000, and up to 5,000 for a handler of
   * single messages that gets through them within 50 ms, or 10,000 far from the database.
   */
  batchSize?: number;
  /** With `"key"`, the default, messages of one key run one at a time and in order, across all processes. */
  ordering?: "key" | "none";
  retry?: {
    /** Including the first. Default 5, or 40 for `webhook()`. */
    attempts?: number;
    /** The wait after the first failure, doubled after each further one. Default 1 second. */
    backoff?: Duration;
    /** Default 1 hour, or 4 for `webhook()`. */
    maxBackoff?: Duration;
  };
  /** How long a handler may run before its signal aborts and the attempt fails. Default 5 minutes. */
  timeout?: Duration;
  /** How long after its holder dies a message is delivered again. Default 30 seconds. */
  lease?: Duration;
  /** How often an idle consumer polls when no notification wakes it. Default 1 second. */
  pollInterval?: Duration;
  /** How long stopping waits for running handlers before it aborts their signals. Default 30 seconds. */
  stopTimeout?: Duration;
  /** Gives handlers `context.tx`, whose writes commit atomically with the message's acknowledgement. */
  transactional?: boolean;
  /** Lets handlers receive a compacted topic's tombstones, as messages whose payload is `null`. */
  tombstones?: boolean;
  /** Whether `consume` also runs retention, schedules and the other chores. Default true. */
  upkeep?: boolean;
  /** They bind all the group's consumers. The latest that are stated win, `{}` clears them, and none leaves them. */
  limits?: GroupLimits;
  /** Stops this consumer's `consume` or `drain` from using up attempts while a service that it calls is down. */
  breaker?: {
    /** It opens after this many failures in a row, on different keys. Default 20. */
    failures?: number;
    /** While it is open, one message is tried this often, until one succeeds. Default 5 seconds. */
    probeEvery?: Duration;
  };
  /** With `"hold"`, a dead letter keeps its key until it is redriven and handled, or discarded. Default `"continue"`. */
  onDead?: "continue" | "hold";
  /** Stores what each handler returns, for `waitFor`. A batch handler returns a list. `keepFor` defaults to 24 hours. */
  results?: boolean | { keepFor?: Duration };
  /** Called once for each attempt that fails in this process. Default: the client's, or else a line in the log. */
  onError?: ErrorListener;
}

export interface BreakerSettings {
  failures: number;
  probeEvery: number;
}

/** Durations are in milliseconds, and `types` and `bindings` in canonical form. */
export interface ConsumerSettings extends GroupSettings {
  /** The listed type of a message, or `undefined` for `AnyMessage`. */
  typeOf(message: TypeId): MessageType | undefined;
  /** The stated `retry`, completed from other defaults. */
  retryWith(defaults: HandlerPolicy["retry"]): GroupSettings["retry"];
  concurrency: number;
  /** False if `concurrency` is the default. */
  statesConcurrency: boolean;
  batchSize: number;
  /** How far the claims of a very fast handler may grow. */
  maxBatchSize: number;
  pollInterval: number;
  stopTimeout: number;
  transactional: boolean;
  tombstones: boolean;
  upkeep: boolean;
  results: boolean;
  /** For results and progress. */
  keepFor: number;
  breaker?: BreakerSettings | undefined;
  onError?: ErrorListener | undefined;
}

/** For the options that only the store uses. A remote client leaves them to the router, and so stays small. */
interface GroupSchemas {
  bindings: Schema<unknown, string[]>;
  start: Schema<unknown, Position>;
  limits: Schema<unknown, GroupLimits<number>>;
  ordering: Schema<unknown, GroupSettings["ordering"]>;
  onDead: Schema<unknown, GroupSettings["onDead"]>;
}

export function checkConsumer(givenTypes: unknown, givenOptions: unknown): ConsumerSettings {
  const group = {
    bindings: bindingPatterns(),
    start: position(),
    limits: groupLimits(),
    ordering: oneOf(["key", "none"]),
    onDead: oneOf(["continue", "hold"]),
  };
  if (Array.isArray(givenTypes) && givenTypes.length > 1 && givenTypes.some(isAnyMessage)) {
    throw invalidArgument(
      "Invalid message types: AnyMessage stands alone",
      "Give either AnyMessage or a list of types.",
    );
  }
  const checked = checkConsumerWith(group, givenTypes, givenOptions);
  if (checked.types !== "any") sortTypes(checked.types);
  if (checked.onDead === "hold" && checked.ordering === "none") {
    throw invalidArgument(
      'Invalid consumer options: onDead "hold" needs ordering "key"',
      "A group with no order has no key to hold. Leave one of them out.",
    );
  }
  return checked;
}

export function checkConsumerWith(group: GroupSchemas, givenTypes: unknown, givenOptions: unknown): ConsumerSettings {
  const types = checkTypes(givenTypes);
  const checked = check(
    options({
      group: nameText(),
      bindings: v.optional(group.bindings, ["#"]),
      start: v.optional(group.start, "earliest"),
      concurrency: v.optional(integer(1, 10_000)),
      batchSize: v.optional(integer(1, LIMITS.batchMessages)),
      ordering: v.optional(group.ordering, "key"),
      retry: v.optional(
        options({
          attempts: v.optional(integer(1, 1_000_000_000)),
          backoff: v.optional(duration(), "1s"),
          maxBackoff: v.optional(duration()),
        }),
        {},
      ),
      timeout: v.optional(duration(1), "5m"),
      lease: v.optional(duration(10), "30s"),
      pollInterval: v.optional(duration(1), "1s"),
      stopTimeout: v.optional(duration(), "30s"),
      transactional: v.optional(flag(), false),
      tombstones: v.optional(flag(), false),
      upkeep: v.optional(flag(), true),
      limits: v.optional(group.limits),
      breaker: v.optional(
        options({ failures: v.optional(integer(1, 100_000), 20), probeEvery: v.optional(duration(1), "5s") }),
      ),
      onDead: v.optional(group.onDead, "continue"),
      results: v.optional(v.unknown(), false),
      onError: v.optional(callback<ErrorListener>()),
    }),
    givenOptions,
    "consumer options",
  );
  const { keepFor } = check(
    options({ keepFor: v.optional(duration(1), KEEP_FOR_MS) }),
    typeof checked.results === "boolean" ? {} : checked.results,
    "consumer options: results",
  );
  const retryWith: ConsumerSettings["retryWith"] = (defaults) => {
    const { attempts = defaults.attempts, backoff, maxBackoff = Math.max(backoff, defaults.maxBackoff) } =
      checked.retry;
    return { attempts, backoff, maxBackoff };
  };
  return {
    ...checked,
    results: checked.results !== false,
    keepFor,
    concurrency: checked.concurrency ?? 16,
    statesConcurrency: checked.concurrency !== undefined,
    batchSize: checked.batchSize ?? 1000,
    maxBatchSize: checked.batchSize ?? LIMITS.batchMessages,
    retry: retryWith({ attempts: 5, maxBackoff: 3_600_000 }),
    retryWith,
    ...types,
  };
}

function isAnyMessage(type: unknown): boolean {
  return (type as AnyMessageType | null)?.anyMessage === true;
}

function checkTypes(given: unknown): Pick<ConsumerSettings, "types" | "typeOf"> {
  const all = Array.isArray(given) ? [...given] : [given];
  if (all.length === 1 && isAnyMessage(all[0])) return { types: "any", typeOf: () => undefined };
  const list = all.map(checkMessageType);
  const byName = new Map<string | null, Map<number, MessageType>>();
  for (const type of list) {
    const { name, version } = typeId(type);
    byName.set(name, (byName.get(name) ?? new Map()).set(version, type));
  }
  return { types: list.map(typeId), typeOf: ({ name, version }) => byName.get(name)?.get(version) };
}

/** Puts the list into its canonical order. */
function sortTypes(list: TypeId[]): void {
  list.sort(compareTypes);
  const repeats = list.some((type, index) => index > 0 && compareTypes(type, list[index - 1]!) === 0);
  if (repeats || list.length === 0 || list.length > LIMITS.typesPerGroup) {
    throw invalidArgument(
      `Invalid message types: there must be 1 to ${LIMITS.typesPerGroup}, each with a name or a version of its own`,
      "List one type for each name and version that the group should receive.",
    );
  }
}

function compareTypes(a: TypeId, b: TypeId): number {
  const [first, second] = [a.name ?? "", b.name ?? ""];
  return first === second ? a.version - b.version : first < second ? -1 : 1;
}
