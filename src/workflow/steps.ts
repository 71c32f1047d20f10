/** Runs attempts of a run's steps, and turns how each ended into an entry to record. */
import * as v from "valibot";
import { check } from "../model/check.ts";
import { describeError } from "../model/describe-error.ts";
import { PermanentError, RetryLater } from "../model/handler-errors.ts";
import { duration, integer, lazily, options } from "../util/checks.ts";
import { formatDuration } from "../util/duration.ts";
import { quote } from "../util/text.ts";
import { after } from "../util/timers.ts";
import type { StepContext } from "./definition.ts";
import { type Entry, stepPath } from "./messages.ts";
import { throughJson } from "./values.ts";

/** Durations are in milliseconds. */
export interface StepPolicy {
  attempts: number;
  backoff: number;
  maxBackoff: number;
  timeout: number;
}

export const DEFAULT_POLICY: StepPolicy = { attempts: 5, backoff: 1000, maxBackoff: 3_600_000, timeout: 300_000 };

/** Of one run. */
const MAX_RUNNING = 64;

const policySchema = lazily(() => {
  const wait = v.optional(duration());
  return options({
    retry: v.optional(options({ attempts: v.optional(integer(1, 1_000_000_000)), backoff: wait, maxBackoff: wait })),
    timeout: v.optional(duration(1)),
  });
});

export function stepPolicy(given: unknown, defaults: StepPolicy, what: string): StepPolicy {
  const { retry = {}, timeout = defaults.timeout } = check(policySchema(), given, what);
  const { attempts = defaults.attempts, backoff = defaults.backoff } = retry;
  return { attempts, backoff, maxBackoff: retry.maxBackoff ?? Math.max(backoff, defaults.maxBackoff), timeout };
}

export interface StepsHost {
  readonly key: string;
  now(): number;
  changed(): void;
  /** The step has made a mistake, which no further attempt would mend. */
  fail(error: unknown): void;
}

class Attempt implements StepContext {
  readonly idempotencyKey: string;
  readonly attempt: number;
  #controller: AbortController | undefined;

  constructor(idempotencyKey: string, attempt: number) {
    this.idempotencyKey = idempotencyKey;
    this.attempt = attempt;
  }

  /** Created lazily, since it costs more than the rest of a step. */
  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal;
  }

  static abort(attempt: Attempt, reason: unknown): void {
    (attempt.#controller ??= new AbortController()).abort(reason);
  }
}

export class Steps {
  /** By step, how its attempt ended, until that is recorded. */
  readonly unrecorded = new Map<string, Entry<"step" | "attempt">>();
  readonly #host: StepsHost;
  readonly #running = new Map<string, { context: Attempt; cancelTimer(): void }>();

  constructor(host: StepsHost) {
    this.#host = host;
  }

  get running(): number {
    return this.#running.size;
  }

  canStart(step: string): boolean {
    return this.#running.size < MAX_RUNNING && !this.#running.has(step) && !this.unrecorded.has(step);
  }

  start(step: string, work: (context: StepContext) => unknown, policy: StepPolicy, attempts: number): void {
    const context = new Attempt(stepPath(this.#host.key, step), attempts);
    const end = (describe: () => Entry<"step" | "attempt">): void => {
      if (this.#running.get(step)?.context !== context) return;
      this.#running.delete(step);
      cancelTimer();
      try {
        this.unrecorded.set(step, describe());
      } catch (error) {
        this.#host.fail(error);
      }
      this.#host.changed();
    };
    const failed = (error: unknown): void => end(() => this.#failure(step, policy, attempts, error));
    const cancelTimer = after(policy.timeout, () => {
      const error = new DOMException(`The step timed out after ${formatDuration(policy.timeout)}`, "TimeoutError");
      failed(error);
      Attempt.abort(context, error);
    });
    this.#running.set(step, { context, cancelTimer });
    new Promise((resolve) => resolve(work(context))).then((given) =>
      end(() => {
        const value = throughJson(given, `value of step ${quote(step)}`);
        return { name: "step", payload: { step, kind: "step", attempts, value } };
      }), failed);
  }

  #failure(step: string, policy: StepPolicy, attempts: number, thrown: unknown): Entry<"step" | "attempt"> {
    const error = describeError(thrown);
    const now = this.#host.now();
    if (thrown instanceof RetryLater) {
      return { name: "attempt", payload: { step, attempts: attempts - 1, error, until: now + thrown.afterMs } };
    }
    if (thrown instanceof PermanentError || attempts >= policy.attempts) {
      return { name: "step", payload: { step, kind: "step", attempts, error } };
    }
    const waitMs = Math.min(policy.maxBackoff, policy.backoff * 2 ** Math.min(attempts - 1, 60));
    return { name: "attempt", payload: { step, attempts, error, until: now + waitMs } };
  }

  /** Asks the running steps to stop. */
  abort(reason: unknown): void {
    for (const { context } of this.#running.values()) Attempt.abort(context, reason);
  }

  /** As `abort`, and nothing that they do counts any more. */
  abandon(reason: unknown): void {
    this.abort(reason);
    for (const { cancelTimer } of this.#running.values()) cancelTimer();
    this.#running.clear();
  }
}
