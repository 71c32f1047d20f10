/** What runs do to each other. Each follows a message of the run's own, and is repeated if a crash came between. */
import { quote } from "../util/text.ts";
import type { Request } from "./execution.ts";
import { cancelling, type Journal, retrying, starting } from "./journal.ts";
import { isRefusal } from "./values.ts";

export type OpenJournal = (key: string) => Journal;

const CANCELLED = "The child was cancelled";

/** Starts the child, or resumes it if the parent is being retried for its failure. Gives an error if neither can be. */
export async function startChild(
  open: OpenJournal,
  { key, history }: Journal,
  { step, child, workflow, input }: Extract<Request, { kind: "child" }>,
): Promise<string | undefined> {
  const parent = { key, startId: history.start!.id, step };
  const journal = open(child);
  if (await journal.update(starting({ workflow: workflow.name, version: workflow.version, input, parent }))) return;
  const { start, end } = journal.history;
  if (start?.parent?.startId !== parent.startId) return `Another run has the child's key, ${quote(child)}`;
  // Otherwise the child goes on, or its report is on its way or has not been taken.
  if (!end || !history.reported.has(end.id) || history.mailFor({ step }).length > 0) return;
  if (end.state === "cancelled") return CANCELLED;
  await journal.update((now) => now.end?.id === end.id ? retrying(now) : []);
}

export async function reportToParent(open: OpenJournal, { history: { start, end } }: Journal): Promise<void> {
  if (!start?.parent || !end) return;
  const { key, step } = start.parent;
  const error = end.state === "cancelled" ? CANCELLED : end.error;
  const report = (outcome: { result?: unknown; error: string | undefined }): Promise<void> =>
    open(key).post({ name: "report", payload: { step, endId: end.id, ...outcome } });
  await report({ result: end.result, error }).catch((thrown: unknown) => {
    if (!isRefusal(thrown)) throw thrown;
    return report({ error: `Its result cannot be passed on: ${thrown.message}` });
  });
}

/** A child that has not been started is cancelled too, so that a late start finds its key taken. */
export async function cancelChildren(open: OpenJournal, { history }: Journal): Promise<void> {
  const isOurs = ({ start }: typeof history): boolean => !start || start.parent?.startId === history.start?.id;
  await Promise.all(Array.from(history.steps.values(), ({ child, outcome }) => {
    if (child !== undefined && !outcome) return open(child).update((own) => isOurs(own) ? cancelling(own) : []);
  }));
}
