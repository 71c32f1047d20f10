/** What a workflow is, and what its function is given. */
import type { StandardSchemaV1 } from "@standard-schema/spec";
import * as v from "valibot";
import { check, nameText } from "../model/check.ts";
import { invalidArgument } from "../model/errors.ts";
import { standardSchema } from "../model/message-type.ts";
import { callback, integer, lazily, options } from "../util/checks.ts";
import type { Duration } from "../util/duration.ts";
import type { Json } from "../util/json.ts";
import { kindOf } from "../util/kinds.ts";
import { quote } from "../util/text.ts";

/** A value as it comes back from JSON: a `Date` is text, for example. */
export type Recorded<Value> = unknown extends Value ? Value
  : Value extends Json | undefined | void ? Value
  : Value extends { toJSON(): infer Written } ? Written
  : Value extends bigint | symbol | ReadonlyMap<unknown, unknown> | ReadonlySet<unknown> | ((...args: never) => unknown)
    ? never
  : { [Key in keyof Value]: Recorded<Value[Key]> };

/** A schema for each signal's payload, or `undefined` for one that takes any JSON. */
export type SignalSchemas = Record<string, StandardSchemaV1 | undefined>;

export type SignalInput<Schema> = Schema extends StandardSchemaV1 ? StandardSchemaV1.InferInput<Schema> : unknown;
type SignalOutput<Schema> = Schema extends StandardSchemaV1 ? StandardSchemaV1.InferOutput<Schema> : Json;

export interface StepContext {
  /** Aborts when the step times out, the run is cancelled or has returned, or the worker must let go of the run. */
  readonly signal: AbortSignal;
  /** The same for every attempt of this step of this run, and for no other. */
  readonly idempotencyKey: string;
  /** Counts from 1. */
  readonly attempt: number;
}

export interface StepOptions {
  /** Default: 5 attempts, with a backoff that doubles from 1 second to at most 1 hour. */
  retry?: { attempts?: number; backoff?: Duration; maxBackoff?: Duration };
  /** How long an attempt may take before its signal aborts and it fails. Default 5 minutes. */
  timeout?: Duration;
}

/** The function runs again from its start after each wait, so it must await nothing but these. */
export interface Run<Signals extends SignalSchemas = SignalSchemas> {
  readonly id: string;
  /** Runs `work` at least once, and never again once its value is recorded. Its last failure is a `StepError`. */
  step<Value>(
    name: string,
    work: (context: StepContext) => Value,
    options?: StepOptions,
  ): Promise<Recorded<Awaited<Value>>>;
  sleep(name: string, duration: Duration): Promise<void>;
  /** Takes the oldest signal of this name that no earlier call has taken. Gives `undefined` at the timeout. */
  waitFor<Name extends keyof Signals & string>(
    signal: Name,
    options: { timeout: Duration },
  ): Promise<SignalOutput<Signals[Name]> | undefined>;
  /** Starts a run of its own, and gives its result. Its failure or cancellation is a `StepError`. */
  child<Input, Result>(name: string, workflow: Workflow<Input, Result>, input: NoInfer<Input>): Promise<Result>;
}

/** It belongs to no client, so any program can import it. */
export interface Workflow<Input = unknown, Result = unknown, Signals extends SignalSchemas = SignalSchemas> {
  readonly name: string;
  readonly version: number;
  readonly input?: StandardSchemaV1 | undefined;
  readonly signals?: Signals | undefined;
  readonly body: (input: never, run: never) => unknown;
  /** Only for the compiler. */
  readonly types?: { input: Input; result: Result };
}

/** A run keeps the version that it began with. Without `signals`, it takes signals of any name. */
export function defineWorkflow<Input, Output, Result, Signals extends SignalSchemas = Record<string, undefined>>(
  definition: { name: string; version: number; input: StandardSchemaV1<Input, Output>; signals?: Signals },
  body: (input: Output, run: Run<Signals>) => Result,
): Workflow<Input, Recorded<Awaited<Result>>, Signals>;
/** With no schema, the input is any JSON value, or what the function declares. */
export function defineWorkflow<Result, Input = unknown, Signals extends SignalSchemas = Record<string, undefined>>(
  definition: { name: string; version: number; input?: undefined; signals?: Signals },
  body: (input: Input, run: Run<Signals>) => Result,
): Workflow<Input, Recorded<Awaited<Result>>, Signals>;
export function defineWorkflow(definition: Omit<Workflow, "body">, body: Workflow["body"]): Workflow {
  const hint = 'Write defineWorkflow({ name: "checkout", version: 1 }, async (input, run) => …).';
  const checked = check(options(fields()), definition, "workflow definition", hint);
  return Object.freeze({ ...checked, body: check(callback<typeof body>(), body, "workflow function", hint) });
}

const fields = lazily(() => ({
  name: v.custom<string>(
    (name) => v.is(nameText(), name) && !name.includes("/"),
    "must be text of 1 to 255 characters, with no slash and no control characters",
  ),
  version: integer(1),
  input: v.optional(standardSchema()),
  signals: v.optional(v.custom<SignalSchemas>(
    (all) =>
      kindOf(all) === "Object" &&
      Object.values(all as object).every((each) => v.is(v.optional(standardSchema()), each)),
    "must be an object with a Standard Schema, or undefined, for each signal",
  )),
}));

const workflowSchema = lazily(() => options({ ...fields(), body: callback<Workflow["body"]>() }));

export function checkWorkflow(given: unknown): Workflow {
  return check(workflowSchema(), given, "workflow", "Pass what defineWorkflow returns.");
}

export function describeWorkflow({ name, version }: Pick<Workflow, "name" | "version">): string {
  return `version ${version} of workflow ${quote(name)}`;
}

/** The schema of a signal that the workflow takes, if it has one. */
export function signalSchema(workflow: Workflow, signal: string): StandardSchemaV1 | undefined {
  const { signals } = workflow;
  check(nameText(), signal, "signal name");
  if (!signals || Object.hasOwn(signals, signal)) return signals?.[signal];
  throw invalidArgument(
    `There is no signal ${quote(signal)} in ${describeWorkflow(workflow)}`,
    `Its signals are: ${Object.keys(signals).map(quote).join(", ") || "none"}.`,
  );
}

/** The workflows that a process lists. */
export class Catalog {
  readonly #workflows = new Map<string, Workflow>();

  constructor(workflows: readonly unknown[]) {
    for (const workflow of workflows.map(checkWorkflow)) {
      if (this.find(workflow.name, workflow.version)) {
        throw invalidArgument(
          `Invalid workflows: ${describeWorkflow(workflow)} is listed twice`,
          "Give each a name or a version of its own.",
        );
      }
      this.#workflows.set(`${workflow.name}/${workflow.version}`, workflow);
    }
  }

  find(name: string, version: number): Workflow | undefined {
    return this.#workflows.get(`${name}/${version}`);
  }

  /** The listed definition decides, also for another object with the same name and version. */
  listed(given: Workflow): Workflow {
    const own = this.find(given?.name, given?.version);
    if (own) return own;
    throw invalidArgument(
      `createWorkflows was not given ${describeWorkflow(checkWorkflow(given))}`,
      "Add it to the list, in the workers too.",
    );
  }
}
