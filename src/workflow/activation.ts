/** Takes a run from one wait to the next: replays it, runs its steps, and records what happens. */
import { invalidArgument, PgTopicError } from "../model/errors.ts";
import { RetryLater } from "../model/handler-errors.ts";
import { formatDuration } from "../util/duration.ts";
import { quote } from "../util/text.ts";
import { Alarm, onAbort, performance } from "../util/timers.ts";
import { type OpenJournal, startChild } from "./children.ts";
import type { Catalog, Workflow } from "./definition.ts";
import { Execution } from "./execution.ts";
import type { History } from "./history.ts";
import type { Journal } from "./journal.ts";
import type { Entry, Payloads } from "./messages.ts";
import { type StepPolicy, Steps } from "./steps.ts";
import { nextPollAt } from "./ticks.ts";
import { conform, isRefusal } from "./values.ts";
import { decideWaits } from "./waits.ts";

export interface ActivationHost {
  readonly catalog: Catalog;
  readonly stepDefaults: StepPolicy;
  readonly open: OpenJournal;
  turn(): Promise<void>;
}

/** After this long, a run goes to the back of the queue between two steps, so that a worker can stop promptly. */
const TIME_SLICE_MS = 10_000;
/** A run that waits only for children still gets a timer, since retention keeps a history that has one. */
const KEEP_ALIVE_MS = 30 * 86_400_000;
const MAX_APPEND = 1000;

/** If this worker's lease is good after all, it gets the message again. */
export function superseded(): RetryLater {
  return new RetryLater(1000, { cause: "Another worker has taken the run" });
}

export class Activation {
  readonly #host: ActivationHost;
  readonly #journal: Journal;
  readonly #history: History;
  readonly #now: () => number;
  readonly #alarm = new Alarm();
  readonly #steps: Steps;
  readonly #execution: Execution;
  /** By child, why it could not be started, until that is recorded. */
  readonly #refusals = new Map<string, string>();
  #firstStepAt = Infinity;
  #pollAt = 0;
  #hasReturned = false;

  /** The journal's last message is this worker's `running`. */
  constructor(host: ActivationHost, journal: Journal, now: () => number) {
    const { key, history } = journal;
    const changed = this.#alarm.ring;
    this.#host = host;
    this.#journal = journal;
    this.#history = history;
    this.#now = now;
    this.#steps = new Steps({ key, now, changed, fail: (error) => this.#execution.fail(error) });
    this.#execution = new Execution({ ...host, key, history, changed, hasRunningSteps: () => this.#steps.running > 0 });
  }

  /** Resolves once the run waits, has ended, or is gone. Nothing is recorded after the signal has aborted. */
  async run(workflow: Workflow, signal: AbortSignal): Promise<void> {
    const [execution, history] = [this.#execution, this.#history];
    const forget = onAbort(signal, this.#alarm.ring);
    try {
      await execution.begin(workflow, history.start!.input);
      while (this.#journal.history === history && history.takenAt !== undefined && !history.end) {
        signal.throwIfAborted();
        await (execution.isBehind ? execution.advance() : this.#act());
      }
    } finally {
      forget();
      if (this.#steps.running > 0) {
        this.#steps.abandon(signal.reason ?? stopped("The run is cancelled, or has moved on"));
      }
    }
  }

  /** Does the next thing, given that the function has every outcome so far. */
  async #act(): Promise<void> {
    const [execution, steps] = [this.#execution, this.#steps];
    const now = this.#now();
    const hasFailed = execution.end?.state === "failed";
    if (execution.end?.state === "done" && !this.#hasReturned) {
      this.#hasReturned = true;
      if (steps.running > 0) steps.abort(stopped("The run has returned"));
    }
    if (!hasFailed) this.#startSteps(now);

    const entries: Entry<"step" | "attempt" | "began">[] = [...steps.unrecorded.values()];
    if (!hasFailed) entries.push(...decideWaits(execution, this.#history, this.#refusals, now));
    if (entries.length > 0) return await this.#record(entries.slice(0, MAX_APPEND));
    if (this.#history.unstarted.some((step) => execution.pending.has(step))) return await this.#startChildren();
    if (steps.running > 0) return await this.#awaitSteps(now);
    if (execution.end) return await this.#end();
    if (execution.pending.size === 0) return await this.#awaitFunction();
    await this.#rest(now);
  }

  #startSteps(now: number): void {
    const [execution, steps] = [this.#execution, this.#steps];
    if (steps.running === 0 && !execution.end && now > this.#firstStepAt + TIME_SLICE_MS) return;
    for (const request of execution.pending.values()) {
      if (request.kind !== "step" || !steps.canStart(request.step)) continue;
      const { attempts = 0, until = now } = this.#history.steps.get(request.step) ?? {};
      if (until > now || (execution.end && attempts > 0) || execution.end?.state === "failed") continue;
      this.#firstStepAt = Math.min(this.#firstStepAt, now);
      if (steps.running === 0) this.#pollAt = nextPollAt();
      steps.start(request.step, request.work, request.policy, attempts + 1);
    }
  }

  async #record(entries: Entry<"step" | "attempt" | "began">[]): Promise<void> {
    try {
      this.#history.assertRoom(entries);
      if (!await this.#append(...entries)) return;
    } catch (error) {
      if (!isRefusal(error)) throw error;
      const index = error.details?.index;
      if (index !== undefined) entries = [entries[index]!];
      this.#execution.fail(refused(`Step ${quote(entries[0]!.payload.step)}`, error));
    }
    for (const { payload: { step } } of entries) {
      this.#steps.unrecorded.delete(step);
      this.#execution.notice(step);
    }
  }

  /** After a lost race, the next turn of the loop decides afresh. */
  async #append(...entries: Entry[]): Promise<boolean> {
    if (await this.#journal.append(...entries)) return true;
    await this.#refresh();
    return false;
  }

  async #refresh(): Promise<void> {
    if ((await this.#journal.refresh()).some(({ name }) => name === "running")) throw superseded();
  }

  async #startChildren(): Promise<void> {
    const [{ pending }, { unstarted }] = [this.#execution, this.#history];
    this.#history.unstarted = unstarted.filter((step) => !pending.has(step));
    await Promise.all(
      unstarted.map(async (step) => {
        const request = pending.get(step);
        if (request?.kind !== "child") return;
        try {
          await conform(request.workflow.input, request.input, "input");
          const refusal = await startChild(this.#host.open, this.#journal, request);
          if (refusal !== undefined) this.#refusals.set(step, refusal);
        } catch (error) {
          if (!isRefusal(error)) throw error;
          this.#execution.fail(refused(`Child ${quote(step)}`, error));
        }
      }),
    );
  }

  /** The group delivers nothing else of this key meanwhile, so the run looks for signals and cancels itself. */
  async #awaitSteps(now: number): Promise<void> {
    if (performance.now() >= this.#pollAt) {
      this.#pollAt = nextPollAt();
      return await this.#refresh();
    }
    const dueInMs = Math.min(...this.#dueTimes(now).filter((due) => due > now)) - now;
    await this.#alarm.wait(Math.min(dueInMs, this.#pollAt - performance.now()));
  }

  /** It awaits something of its own. */
  async #awaitFunction(): Promise<void> {
    const { timeout } = this.#host.stepDefaults;
    const since = performance.now();
    await this.#alarm.wait(timeout);
    if (performance.now() - since < timeout - 1 || this.#execution.end || this.#execution.pending.size > 0) return;
    this.#execution.fail(invalidArgument(
      `The workflow has awaited something that is not a step for ${formatDuration(timeout)}`,
      "Move it into a step.",
    ));
  }

  /** When each pending request next needs the run. */
  #dueTimes(now: number): number[] {
    return Array.from(
      this.#execution.pending.values(),
      ({ step, kind }) => kind === "child" ? Infinity : this.#history.steps.get(step)?.until ?? now,
    );
  }

  /** A timer that is set already serves, if it is early enough. The run then sets the next one when that falls due. */
  async #rest(now: number): Promise<void> {
    const dueAt = Math.min(...this.#dueTimes(now));
    const hasTimer = this.#history.timers.some(({ until }) => until > now && until <= dueAt);
    const timer: Entry = { name: "timer", payload: { until: dueAt === Infinity ? now + KEEP_ALIVE_MS : dueAt } };
    await this.#append({ name: "waiting", payload: { at: now } }, ...hasTimer ? [] : [timer]);
  }

  async #end(): Promise<void> {
    const payload: Payloads["ended"] = this.#execution.ending();
    try {
      await this.#append({ name: "ended", payload });
    } catch (error) {
      if (!isRefusal(error) || payload.state !== "done") throw error;
      this.#execution.fail(refused("The result", error));
    }
  }
}

function stopped(why: string): DOMException {
  return new DOMException(why, "AbortError");
}

function refused(what: string, error: PgTopicError): PgTopicError {
  // An append wraps the error of one of its messages.
  const { code, message, hint } = error.cause instanceof PgTopicError ? error.cause : error;
  return new PgTopicError(code, `${what} cannot be recorded: ${message}`, { hint });
}
