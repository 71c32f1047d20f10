/** What a run's messages add up to. It does no I/O. */
import { PgTopicError } from "../model/errors.ts";
import { type Entry, type FinalState, type Name, type Payloads, runId, type StepKind } from "./messages.ts";

export type RunState = "running" | "waiting" | FinalState;

export interface StepStatus {
  /** The nth wait for a signal is called `signal#n`. */
  name: string;
  kind: StepKind;
  state: "waiting" | "done" | "failed";
  /** How many attempts of a step have ended. */
  attempts?: number;
  result?: unknown;
  /** While a step waits, why its last attempt failed. */
  error?: string;
  /** When a sleep ends, a wait times out, or a step is tried again. */
  until?: Date;
  /** A child's run id. */
  childId?: string;
}

export interface RunStatus<Result = unknown> {
  state: RunState;
  result: Result | undefined;
  /** Why it has failed, or that it waits for a worker that lists its version. */
  error: string | undefined;
  /** In the order of their first message. A step has none until an attempt has ended. */
  steps: StepStatus[];
}

/** A signal or a child's report. */
export interface Mail {
  id: number;
  at: number;
  value?: unknown;
  error?: string | undefined;
}

export interface Outcome {
  /** Its place in the history. The function gets outcomes in this order, on every replay. */
  place: number;
  value?: unknown;
  error?: string | undefined;
  /** It is a signal that did not fit its schema, and the run has been retried since. */
  isRetried?: boolean;
}

export interface Step extends Partial<Omit<Payloads["began"] & Payloads["attempt"], "step" | "kind">> {
  step: string;
  kind: StepKind;
  outcome?: Outcome;
}

/** Each resumption loads and replays the whole history. They leave room below the limits of `load`. */
const MAX_MESSAGES = 20_000;
const MAX_CHARS = 16 * 1024 * 1024;

/** Only these change a run's state, and the newest of them decides it. */
export const STATE_CHANGES: readonly Name[] = ["started", "retry", "running", "waiting", "unlisted", "ended"];

export class History {
  start: Payloads["started"] & { id: number } | undefined;
  end: Payloads["ended"] & { id: number } | undefined;
  /** When the worker that is running it, or was, took it. */
  takenAt: number | undefined;
  /** The last `waiting` message. */
  rested = { id: 0, at: 0 };
  unlisted: string | undefined;
  /** Those that have not been dealt with or cancelled. */
  timers: { id: number; until: number }[] = [];
  /** The children that are recorded, and may not have been started. */
  unstarted: string[] = [];
  readonly steps = new Map<string, Step>();
  /** The `endId` of every report. */
  readonly reported = new Set<number>();
  #isWaiting = false;
  #messages = 0;
  #chars = 0;
  /** What has not been taken, oldest first. */
  readonly #mail = new Map<string, Mail[]>();

  /** A child that is cancelled before it has started has only an end. A late report may outlive its run. */
  get exists(): boolean {
    return (this.start ?? this.end) !== undefined;
  }

  /** It is done or cancelled. A run that has failed may still be retried. */
  get isFinal(): boolean {
    return this.end !== undefined && this.end.state !== "failed";
  }

  /** What a wait can take: its signal's messages, or its child's reports. */
  mailFor({ step, signal }: Pick<Step, "step" | "signal">): Mail[] {
    const address = signal === undefined ? `report ${step}` : `signal ${signal}`;
    if (!this.#mail.has(address)) this.#mail.set(address, []);
    return this.#mail.get(address)!;
  }

  /** `id` and `at` must be exact for the messages that wake the run, and `id` must be for the last of an append. */
  apply(entry: Entry, id: number, at: number): void {
    const place = this.#messages++;
    this.#chars += sizeOf(entry);
    const { name, payload } = entry;
    if (name === "started") this.start ??= { ...payload, id };
    if (name === "ended") this.end = { ...payload, id };
    if (!this.start) return;
    switch (name) {
      case "signal":
        return void this.mailFor({ step: "", signal: payload.signal }).push({ id, at, value: payload.value ?? null });
      case "report":
        if (this.reported.has(payload.endId)) return;
        this.reported.add(payload.endId);
        return void this.mailFor(payload).push({ id, at, value: payload.result, error: payload.error });
      case "timer":
        return void this.timers.push({ id, until: payload.until });
      case "retry":
        return this.#resume();
      case "running":
        [this.takenAt, this.unlisted, this.#isWaiting] = [payload.at, undefined, false];
        return;
      case "began":
        if (payload.child !== undefined) this.unstarted.push(payload.step);
        return void this.steps.set(payload.step, { ...payload });
      case "attempt":
        return void this.steps.set(payload.step, { ...payload, kind: "step" });
      case "step":
        return this.#conclude(payload, place);
      case "waiting":
        [this.rested, this.takenAt, this.unstarted, this.#isWaiting] = [{ id, at: payload.at }, undefined, [], true];
        this.timers = this.timers.filter(({ until }) => until > payload.at);
        return;
      case "unlisted":
        [this.unlisted, this.#isWaiting] = [payload.error, true];
    }
  }

  #resume(): void {
    if (this.end?.state !== "failed") return;
    const { redo = [], misfit } = this.end;
    for (const step of redo) this.steps.delete(step);
    const outcome = misfit && this.steps.get(misfit)?.outcome;
    if (outcome) outcome.isRetried = true;
    [this.end, this.takenAt, this.timers, this.#isWaiting] = [undefined, undefined, [], false];
  }

  #conclude({ step, kind, attempts, from, value, error }: Payloads["step"], place: number): void {
    const known = { ...this.steps.get(step), step, kind, attempts };
    let source: Omit<Outcome, "place"> = { value, error };
    if (from !== undefined) {
      const mail = this.mailFor(known);
      const index = mail.findIndex(({ id }) => id === from);
      // An operator may have erased the message.
      source = index < 0 ? { error: `Message ${from} is gone` } : mail.splice(index, 1)[0]!;
    }
    this.steps.set(step, { ...known, outcome: { place, value: source.value, error: source.error } });
  }

  /** Throws if the history has no room for these. */
  assertRoom(entries: readonly Entry[]): void {
    const chars = entries.reduce((sum, entry) => sum + sizeOf(entry), this.#chars);
    if (this.#messages + entries.length <= MAX_MESSAGES && chars <= MAX_CHARS) return;
    const limit = chars > MAX_CHARS ? `${MAX_CHARS} characters of JSON` : `${MAX_MESSAGES} messages`;
    throw new PgTopicError("PAYLOAD_TOO_LARGE", `The run's history would pass its limit of ${limit}`, {
      hint: "Move some of the work into children, and record references to large values.",
    });
  }

  status(): RunStatus {
    const { end } = this;
    return {
      state: end?.state ?? (this.#isWaiting ? "waiting" : "running"),
      result: end?.result,
      error: end ? end.error : this.unlisted,
      steps: Array.from(this.steps.values(), describeStep),
    };
  }
}

function sizeOf({ payload }: Entry): number {
  return JSON.stringify(payload).length;
}

export function describeStep({ step, kind, attempts, error, until, child, outcome }: Step): StepStatus {
  const state = !outcome ? "waiting" : outcome.error === undefined ? "done" : "failed";
  const status: StepStatus = { name: step, kind, state };
  if (attempts !== undefined) status.attempts = attempts;
  if (outcome?.value !== undefined) status.result = outcome.value;
  if (state !== "done" && (outcome?.error ?? error) !== undefined) status.error = outcome?.error ?? error!;
  if (!outcome && until !== undefined) status.until = new Date(until);
  if (child !== undefined) status.childId = runId(child);
  return status;
}
