/**
 * One call of a workflow's function. It notes what the function asks for, and answers from the history, one outcome at
 * a time and in the history's order, so that every replay takes the same path. It does no I/O.
 *
 * To suspend a run is to drop this. The function's promises then never settle, so no `catch` or `finally` runs.
 */
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { check, nameText } from "../model/check.ts";
import { describeError, describeStack } from "../model/describe-error.ts";
import { hasCode, invalidArgument } from "../model/errors.ts";
import { callback, duration, lazily, options } from "../util/checks.ts";
import { brand } from "../util/kinds.ts";
import { quote } from "../util/text.ts";
import { type Catalog, type Run, signalSchema, type StepContext, type Workflow } from "./definition.ts";
import type { History, Outcome } from "./history.ts";
import { type Payloads, runId, runKey, stepPath } from "./messages.ts";
import { type StepPolicy, stepPolicy } from "./steps.ts";
import { conform, throughJson } from "./values.ts";

/** A step has used up its attempts, or a child has failed or been cancelled. The message is the recorded error. */
export class StepError extends Error {
  static {
    brand(this, "StepError");
  }

  override readonly name: string = "StepError";
  readonly step: string;

  constructor(step: string, message: string) {
    super(message);
    this.step = step;
  }
}

export type Request =
  & { step: string }
  & (
    | { kind: "step"; work(context: StepContext): unknown; policy: StepPolicy }
    | { kind: "sleep"; ms: number }
    | { kind: "signal"; ms: number; signal: string; schema: StandardSchemaV1 | undefined }
    | { kind: "child"; child: string; workflow: Workflow; input: unknown }
  );

type Pending = Request & { resolve(value: unknown): void; reject(error: unknown): void };

export interface ExecutionHost {
  readonly key: string;
  readonly history: History;
  readonly catalog: Catalog;
  readonly stepDefaults: StepPolicy;
  /** Resolves in a later turn of the event loop, by when the function has done all that it can. */
  turn(): Promise<void>;
  hasRunningSteps(): boolean;
  changed(): void;
}

const schemas = lazily(() => ({
  name: nameText(),
  work: callback<(context: StepContext) => unknown>(),
  duration: duration(),
  waitFor: options({ timeout: duration() }),
}));

export class Execution {
  /** What has been asked for and has no outcome, in the order of asking. */
  readonly pending = new Map<string, Pending>();
  /** Set once the function has returned or thrown, or has made a mistake. */
  end: Payloads["ended"] | undefined;
  readonly #host: ExecutionHost;
  readonly #names = new Set<string>();
  readonly #waits = new Map<string, number>();
  /** The outcomes that the function has asked for and not been given, in the history's order. */
  readonly #ready: [Pending, Outcome][] = [];
  /** The failures that it has been given since it last asked for anything, and so has not handled. */
  #failures: string[] = [];
  /** Whether the function is reacting to an outcome. At other times, a call must come from somewhere else. */
  #hasTurn = false;

  constructor(host: ExecutionHost) {
    this.#host = host;
  }

  async begin(workflow: Workflow, stored: unknown): Promise<void> {
    try {
      const input = await conform(workflow.input, stored, "input");
      await this.#giveTurn(() => void this.#call(workflow, input));
    } catch (error) {
      this.fail(error);
    }
  }

  async #call(workflow: Workflow, input: unknown): Promise<void> {
    try {
      const result = throughJson(await workflow.body(input as never, this.#run(workflow) as never), "result");
      this.end ??= { state: "done", result };
      this.#host.changed();
    } catch (error) {
      this.fail(error);
    }
  }

  /** Ends the run, whatever the function would catch. */
  fail(error: unknown): void {
    if (this.end?.state === "failed") return;
    const failed = new Set(this.#failures);
    for (let cause = error, depth = 0; cause && depth < 8; cause = (cause as Error).cause, depth++) {
      if (cause instanceof StepError) failed.add(cause.step);
    }
    const text = error instanceof StepError
      ? `Step ${quote(error.step)} failed: ${error.message}`
      : describeError(error);
    this.end = { state: "failed", error: text, stack: describeStack(error), redo: [...failed] };
    this.#host.changed();
  }

  /** The `ended` message. A retry also takes up the failures that the function never got to see. */
  ending(): Payloads["ended"] {
    const end = this.end!;
    if (!end.redo) return end;
    const unseen = this.#ready.filter(([, { error }]) => error !== undefined).map(([{ step }]) => step);
    return { ...end, redo: [...end.redo, ...unseen] };
  }

  /** Looks whether the history now has the step's outcome. */
  notice(step: string): void {
    const [pending, outcome] = [this.pending.get(step), this.#host.history.steps.get(step)?.outcome];
    if (!pending || !outcome) return;
    this.pending.delete(step);
    let index = this.#ready.length;
    while (index > 0 && this.#ready[index - 1]![1].place > outcome.place) index--;
    this.#ready.splice(index, 0, [pending, outcome]);
  }

  get isBehind(): boolean {
    return !this.end && this.#ready.length > 0;
  }

  /** Gives the function its next outcome. */
  async advance(): Promise<void> {
    const [pending, { value, error, isRetried }] = this.#ready.shift()!;
    const { step } = pending;
    if (error !== undefined) {
      this.#failures.push(step);
      return await this.#giveTurn(() => pending.reject(new StepError(step, error)));
    }
    try {
      const given = pending.kind === "signal" && value !== undefined
        ? await conform(pending.schema, value, `signal ${quote(pending.signal)}`)
        : throughJson(value, "value");
      await this.#giveTurn(() => pending.resolve(given));
    } catch (error) {
      const isMisfit = pending.kind === "signal" && hasCode(error, "INVALID_PAYLOAD");
      if (isMisfit && isRetried) return this.#waitAgain(pending);
      this.fail(error);
      if (isMisfit) this.end!.misfit = step;
    }
  }

  /** The schema has had its chance to be mended. The new wait's `began` replaces the old outcome on every replay. */
  #waitAgain(pending: Pending): void {
    this.#host.history.steps.delete(pending.step);
    this.pending.set(pending.step, pending);
  }

  async #giveTurn(wake: () => void): Promise<void> {
    this.#hasTurn = true;
    wake();
    await this.#host.turn();
    this.#hasTurn = false;
  }

  #run(workflow: Workflow): Run {
    const { key, catalog, stepDefaults } = this.#host;
    const named = (name: string): string => check(schemas().name, name, "step name");
    return {
      id: runId(key),
      step: (name, work, given) =>
        this.#ask(() => ({
          kind: "step",
          step: named(name),
          work: check(schemas().work, work, "step function"),
          policy: given === undefined ? stepDefaults : stepPolicy(given, stepDefaults, "step options"),
        })),
      sleep: (name, given) =>
        this.#ask(() => ({ kind: "sleep", step: named(name), ms: check(schemas().duration, given, "sleep") })),
      waitFor: (signal, given) =>
        this.#ask(() => {
          const schema = signalSchema(workflow, signal);
          const { timeout } = check(schemas().waitFor, given ?? {}, "waitFor options");
          const count = (this.#waits.get(signal) ?? 0) + 1;
          this.#waits.set(signal, count);
          return { kind: "signal", step: `${signal}#${count}`, signal, schema, ms: timeout };
        }),
      child: (name, given, input) =>
        this.#ask(() => {
          const workflow = catalog.listed(given);
          const child = runKey(workflow.name, stepPath(key, named(name)));
          return { kind: "child", step: name, child, workflow, input: throughJson(input, `input of ${quote(name)}`) };
        }),
    };
  }

  #ask(describe: () => Request): Promise<never> {
    const answer = new Promise<never>((resolve, reject) => {
      const isNested = !this.#hasTurn && this.#host.hasRunningSteps();
      if (this.end && !isNested) return;
      try {
        const request = this.#checked(describe(), isNested);
        this.#names.add(request.step);
        this.#failures = [];
        this.pending.set(request.step, Object.assign(request, { resolve: resolve as Pending["resolve"], reject }));
        this.notice(request.step);
        if (!this.#hasTurn) this.#host.changed();
      } catch (error) {
        this.fail(error);
        // The run waits for its running steps, so the one that has called must not hang.
        if (isNested) reject(error);
      }
    });
    // The function may await it only later, which must not end the process.
    answer.catch(() => {});
    return answer;
  }

  #checked(request: Request, isNested: boolean): Request {
    const { step, kind } = request;
    if (this.#names.has(step)) {
      throw invalidArgument(
        `The step name ${quote(step)} is used twice in one run`,
        "Steps are found by name. In a loop, add the item's id or index to it.",
      );
    }
    if (isNested) {
      throw invalidArgument(
        `Step ${quote(step)} was asked for inside another step, or after awaiting something that is not a step`,
        "Use run only in the workflow's own function, and await nothing else there.",
      );
    }
    const recorded = this.#host.history.steps.get(step)?.kind ?? kind;
    if (recorded === kind) return request;
    throw invalidArgument(
      `${quote(step)} was recorded as a ${recorded}, and is now a ${kind}`,
      "Restore this version's code, and make the change in a new version.",
    );
  }
}
