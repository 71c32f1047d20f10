/** The messages of a run, which are stored data: docs/workflows.md describes them. Times are epoch milliseconds. */
import { check, keyText } from "../model/check.ts";
import type { MessageType } from "../model/message-type.ts";

export type StepKind = "step" | "sleep" | "signal" | "child";
export type FinalState = "done" | "failed" | "cancelled";

export interface Parent {
  key: string;
  /** The id of its `started` message, which tells it from an earlier run that had the key. */
  startId: number;
  step: string;
}

export interface Payloads {
  started: { workflow: string; version: number; input?: unknown; parent?: Parent };
  signal: { signal: string; value: unknown };
  /** A child has ended. `endId` is that of its `ended` message, since this may be sent twice. */
  report: { step: string; endId: number; result?: unknown; error?: string | undefined };
  /** It is delayed until then. */
  timer: { until: number };
  cancel: Record<never, never>;
  retry: Record<never, never>;

  /** A worker has taken the run. Whoever had it before can record nothing after this. */
  running: { at: number };
  began: { step: string; kind: StepKind; until?: number; signal?: string; child?: string };
  /** An attempt has failed, and the next is due at `until`. */
  attempt: { step: string; attempts: number; error: string; until: number };
  /** With `from`, the value or error is in that `signal` or `report` message. */
  step: { step: string; kind: StepKind; attempts?: number; value?: unknown; error?: string; from?: number };
  /** The run has dealt with every earlier message, and with every timer up to `at`. */
  waiting: { at: number };
  unlisted: { error: string };
  /** `redo` names the failed steps that a retry runs again, and `misfit` the wait whose signal it checks again. */
  ended: {
    state: FinalState;
    result?: unknown;
    error?: string;
    stack?: string | undefined;
    redo?: string[];
    misfit?: string;
  };
}

export type Name = keyof Payloads;
export type Entry<Of extends Name = Name> = Of extends unknown ? { name: Of; payload: Payloads[Of] } : never;

/** The group receives these, and skips the others. */
export const WAKING: readonly Name[] = ["started", "signal", "report", "timer", "cancel", "retry"];

export const TYPES = /* @__PURE__ */ (() =>
  Object.fromEntries(
    [...WAKING, "running", "began", "attempt", "step", "waiting", "unlisted", "ended"].map((name) => [name, {
      name,
      version: 1,
    }]),
  ))() as Record<Name, MessageType<1, unknown, unknown, Name>>;

/** A workflow's name has no slash. */
export function runKey(workflow: string, id: string): string {
  check(keyText(), id, "run id");
  return check(keyText(), `${workflow}/${id}`, "run id, with its workflow's name");
}

export function workflowOf(key: string): string {
  return key.split("/", 1)[0]!;
}

export function runId(key: string): string {
  return key.slice(key.indexOf("/") + 1);
}

/** A step's idempotency key, and a child's id. The step's slashes are escaped, because the run's id may have some. */
export function stepPath(key: string, step: string): string {
  return `${key}/${step.replace(/[%/]/g, encodeURIComponent)}`;
}
