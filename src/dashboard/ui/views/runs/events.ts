/** A run's messages as the rows of its timeline. `History` says how each step stands, and this adds when. */
import { describeStep, History, type StepStatus } from "../../../../workflow/history.ts";
import type { RunMessage } from "./journal.ts";

/** A step that is run again after a retry of the run gets a second row. */
export interface StepRow {
  id: number;
  step: StepStatus;
  /** A child's key. */
  child?: string | undefined;
  messages: RunMessage[];
}

/** What happened to the run as a whole. */
export interface EventRow {
  id: number;
  step?: undefined;
  messages: [RunMessage & { name: "started" | "signal" | "retry" | "ended" }];
  /** A signal that no wait has taken. */
  isUntaken?: boolean;
}

export type Row = StepRow | EventRow;

export function rowsOf(messages: readonly RunMessage[]): Row[] {
  const history = new History();
  const rows: Row[] = [];
  const latest = new Map<string, StepRow>();
  const signals = new Map<number | undefined, EventRow>();
  for (const message of messages) {
    const { id, name, payload } = message;
    const isStep = name === "began" || name === "attempt" || name === "step";
    const known = isStep && history.steps.has(payload.step) ? latest.get(payload.step) : undefined;
    history.apply(message, id, message.createdAt.getTime());
    if (!history.exists) continue;
    if (isStep && history.start) {
      const step = history.steps.get(payload.step)!;
      const row = known ?? { id, step: describeStep(step), child: step.child, messages: [] };
      if (known) known.step = describeStep(step);
      else rows.push(row);
      row.messages.push(message);
      latest.set(payload.step, row);
      const taken = name === "step" && signals.get(payload.from);
      if (taken) taken.isUntaken = false;
    } else if (name === "started" || name === "signal" || name === "retry" || name === "ended") {
      const row: EventRow = { id, messages: [message], isUntaken: name === "signal" };
      if (name === "signal") signals.set(id, row);
      rows.push(row);
    }
  }
  return rows;
}

/** Its errors, oldest first. */
export function errorsOf({ step, messages }: Row): { at: Date; error: string }[] {
  return messages.flatMap(({ name, payload, createdAt }) => {
    const error = name === "step" ? step!.error : name === "attempt" || name === "ended" ? payload.error : undefined;
    return error === undefined ? [] : [{ at: createdAt, error }];
  });
}
