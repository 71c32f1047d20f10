import * as v from "valibot";
import { check } from "../model/check.ts";
import { boundedText } from "../model/describe-error.ts";
import { noTransactions } from "../model/errors.ts";
import type { Outcomes } from "../model/lease.ts";
import type { Lifetime } from "../model/lifetime.ts";
import { CLIENT_LIMITS as LIMITS } from "../model/limits.ts";
import type { Message } from "../model/message.ts";
import type { AnyMessageType, MessageType } from "../model/message-type.ts";
import { toReport } from "../model/reports.ts";
import { abortSignal, anyText, duration, flag, integer, options } from "../util/checks.ts";
import type { Duration } from "../util/duration.ts";
import type { Json } from "../util/json.ts";
import { kindOf } from "../util/kinds.ts";
import { withTimeout } from "../util/timers.ts";
import { Breaker } from "./breaker.ts";
import { logFailures, toFailure } from "./failures.ts";
import { checkHandler, type Handler, type HandlerContext, policyOf } from "./handler.ts";
import { consume, drain, type DrainResult, type LoopMember } from "./loop.ts";
import type { ConsumerSettings } from "./options.ts";
import { pull, type Pulled } from "./pull.ts";

/** What a consumer of these types receives: a union on `name` and `version`. `Extra` is `null` if it takes tombstones. */
export type MessageOf<Types, Extra = never> = Types extends readonly (infer Type)[] ? MessageOf<Type, Extra>
  : Types extends AnyMessageType ? Message<Json>
  : Types extends MessageType<infer Version, unknown, infer Output, infer Name> ? Message<Output | Extra, Version, Name>
  : never;

export interface ConsumeOptions {
  /** Stops the consumer gracefully. */
  signal?: AbortSignal;
}

export interface DrainOptions extends ConsumeOptions {
  /** After this long it stops gracefully. */
  timeout?: Duration;
  /** The most messages to take. */
  max?: number;
}

export interface PullOptions {
  /** Default: the consumer's `batchSize`. */
  max?: number;
  /** How long to wait if there is nothing. Default 0. */
  wait?: Duration;
  /** Ends the call with no messages. Any that it had claimed are released. */
  signal?: AbortSignal;
}

export interface FailedMessage {
  id: number;
  /** Text, or whatever a handler could throw. */
  error: unknown;
  /** Default: the error's own, if it has one. */
  stack?: string;
  /** Dead-letters the message at once. */
  permanent?: boolean;
  /** Delivers it again after this long, without using an attempt. */
  retryAfter?: Duration;
}

/** A message in neither list is released without using an attempt. */
export interface Settlement {
  done?: readonly number[];
  failed?: readonly FailedMessage[];
  /** For `waitFor`: JSON by id, of messages that are done. */
  results?: Readonly<Record<number, unknown>>;
}

export interface Consumer<Received = Message, Context = HandlerContext> {
  /**
   * Runs until the signal aborts or the client closes, and resolves once handlers have ended and leases are released.
   */
  consume(handler: Handler<Received, Context>, options?: ConsumeOptions): Promise<void>;
  /** Handles what is due, and returns. */
  drain(handler: Handler<Received, Context>, options?: DrainOptions): Promise<DrainResult>;
  pull(options?: PullOptions): Promise<Pulled<Received>>;
  /** Ends a lease that `pull` gave. `LEASE_LOST` if it has been taken over. */
  settle(lease: string, settlement?: Settlement): Promise<void>;
  /** Gives the lease its full duration again. */
  extend(lease: string): Promise<{ expiresAt: Date }>;
}

/** Keeps the upkeep loop running until `work` has ended. */
export type WithUpkeep = (work: () => Promise<void>) => Promise<void>;

export function createConsumer(member: LoopMember, lifetime: Lifetime, withUpkeep: WithUpkeep): Consumer {
  if (member.settings.transactional && !member.group.transactions) {
    throw noTransactions("A transactional consumer", "Leave transactional out, and make the handler idempotent.");
  }
  const signal = v.optional(abortSignal());
  let breaker = member.settings.breaker && new Breaker(member, member.settings.breaker);

  function adopt(given: unknown): Handler {
    const handler = checkHandler(given);
    const policy = policyOf(handler);
    if (!policy) return handler;
    member.settings.retry = member.settings.retryWith(policy.retry);
    breaker ??= new Breaker(member, policy.breaker);
    return async (message, context) => {
      try {
        return await (handler as Extract<Handler, CallableFunction>)(message, context);
      } catch (error) {
        const pause = policy.pauseFor(error);
        if (pause) breaker!.pause(pause.ms, pause.reason);
        throw error;
      }
    };
  }

  return {
    async consume(givenHandler, given = {}): Promise<void> {
      const handler = adopt(givenHandler);
      const checked = check(options({ signal }), given, "consume options");
      await lifetime.run(checked.signal, (stop) => withUpkeep(() => consume(member, breaker, handler, stop)));
    },

    async drain(givenHandler, given = {}): Promise<DrainResult> {
      const handler = adopt(givenHandler);
      const checked = check(
        options({ signal, timeout: v.optional(duration()), max: v.optional(integer(1)) }),
        given,
        "drain options",
      );
      return await lifetime.run(
        checked.signal,
        (stop) =>
          withTimeout(
            stop,
            checked.timeout,
            (ended) => drain(member, breaker, handler, ended, checked.max ?? Infinity),
          ),
      );
    },

    async pull(given = {}): Promise<Pulled> {
      const max = v.optional(integer(1, LIMITS.batchMessages), member.settings.batchSize);
      const checked = check(options({ signal, max, wait: v.optional(duration(), 0) }), given, "pull options");
      return await lifetime.run(checked.signal, (stop) => pull(member, checked.max, checked.wait, stop));
    },

    async settle(lease, given = {}): Promise<void> {
      logFailures(
        member,
        await lifetime.track(member.group.settle(lease, checkSettlement(given, member.settings), "strict")),
      );
    },

    async extend(lease): Promise<{ expiresAt: Date }> {
      return { expiresAt: await member.group.extend(lease) };
    },
  };
}

function checkSettlement(given: unknown, { results: keepsResults, keepFor }: ConsumerSettings): Outcomes {
  const failure = options({
    id: integer(1),
    error: v.unknown(),
    stack: v.optional(anyText()),
    permanent: v.optional(flag()),
    retryAfter: v.optional(duration()),
  });
  // The store checks the ids of those that are done.
  const list = v.optional(v.custom<number[]>(Array.isArray, "must be an array"), []);
  const results = v.optional(
    v.custom<Settlement["results"]>((given) => kindOf(given) === "Object", "must map ids to results"),
  );
  const checked = check(options({ done: list, failed: list, results }), given, "settlement");
  const toResult = (id: number): [number, string] => [id, toReport("result", checked.results?.[id], Infinity)];
  return {
    reports: checked.results || keepsResults
      ? { keepFor, results: Object.fromEntries(checked.done.map(toResult)) }
      : undefined,
    done: [...checked.done],
    failed: Array.from(checked.failed, (each, index) => {
      const { id, error, stack, permanent, retryAfter } = check(failure, each, `settlement.failed.${index}`);
      const thrown = toFailure(id, error);
      return {
        ...thrown,
        stack: stack ? boundedText(stack, LIMITS.stackChars) : thrown.stack,
        permanent: permanent ?? thrown.permanent,
        retryAfterMs: retryAfter ?? thrown.retryAfterMs,
      };
    }),
  };
}
