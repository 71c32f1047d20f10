/** Signal, retry and cancel. Each decides on the run as it is when confirmed. */
import type { History } from "../../../../workflow/history.ts";
import { cancelling, type Journal, retrying } from "../../../../workflow/journal.ts";
import type { Entry } from "../../../../workflow/messages.ts";
import { clip, count } from "../../format.ts";
import { fromField, idempotencyKeys, parseJson, toField } from "../../input.ts";
import { Field, Notice } from "../../parts/basics.tsx";
import type { Question } from "../../question.ts";
import { signalOf } from "./parts.tsx";

export interface Target {
  key: string;
  /** As the page shows it. */
  history: History;
  open(): Journal;
}

/** The run may have been erased, and another started with its key. */
function assertSame({ key, history }: Target, now: History): void {
  if (now.start?.id !== history.start!.id) throw new Error(`Nothing was changed: ${key} has been removed.`);
}

/** Throws unless the change was stored. */
async function change(target: Target, store: (journal: Journal) => Promise<boolean>): Promise<void> {
  const journal = target.open();
  await journal.refresh();
  assertSame(target, journal.history);
  if (await store(journal)) return;
  throw new Error(
    `Nothing was changed: the run has moved on, and its state is now "${journal.history.status().state}".`,
  );
}

function append(target: Target, decide: (now: History) => Entry[]): Promise<void> {
  return change(target, (journal) => journal.update((now) => (assertSame(target, now), decide(now))));
}

export function signalQuestion(target: Target): Question {
  const { key, history } = target;
  const waits = history.status().steps.filter(({ kind, state }) => kind === "signal" && state === "waiting");
  const awaited = [...new Set(waits.map(signalOf))];
  // Sending the same form again after a lost reply must not signal twice.
  const idempotencyKey = idempotencyKeys();
  return {
    title: `Signal ${key}`,
    verb: "Send signal",
    body: (
      <>
        <Field label="Signal" hint="the run keeps it until it waits for it">
          <input name="signal" list="signals" autocomplete="off" required defaultValue={toField(awaited[0])} />
        </Field>
        <datalist id="signals">{awaited.map((name) => <option key={name} value={toField(name)} />)}</datalist>
        <Field label="Payload" hint="JSON, or null for none">
          <textarea name="payload" rows={5} spellcheck={false} required />
        </Field>
        <Notice tone="warn" title="The dashboard cannot check the signal's schema">
          <p>A payload that does not fit fails the run. Retry then makes it wait for another signal.</p>
        </Notice>
      </>
    ),
    async act(values) {
      const [signal, value] = [fromField(values("signal")), parseJson("payload", values("payload"))];
      if (!signal) throw new Error("The signal needs a name.");
      await change(
        target,
        (journal) => journal.signal(signal, value, idempotencyKey(`${signal}\n${values("payload")}`)),
      );
      return `Sent ${signal} to ${key}.`;
    },
  };
}

export function retryQuestion(target: Target): Question {
  const { key, history: { start, end } } = target;
  const redo = [...new Set(end!.redo)];
  return {
    title: `Retry ${key}?`,
    verb: "Retry run",
    body: (
      <>
        <p>
          {redo.length > 0 ? `It runs ${clip(redo.join(", "), 300)} again.` : "It goes on from its last recorded step."}
          {" "}
          Other steps stay recorded, also those that undid earlier ones.
        </p>
        {start!.parent && <p>This does not resume a parent that it has failed. Retrying that parent resumes both.</p>}
      </>
    ),
    async act() {
      // A later failure may have other steps to redo than those that were agreed to.
      await append(target, (now) => now.end?.id === end!.id ? retrying(now) : []);
      return `Retrying ${key}.`;
    },
  };
}

export function cancelQuestion(target: Target): Question {
  const { key, history } = target;
  const children = history.status().steps.filter(({ kind, state }) => kind === "child" && state === "waiting").length;
  return {
    title: `Cancel ${key}?`,
    verb: "Cancel run",
    destroys: true,
    body: (
      <>
        <p>
          The run ends for good{children > 0 &&
            `, with its ${count(children, "unfinished child", "unfinished children")}`}. Running steps are aborted, and
          finished ones are not undone.
        </p>
        {history.start!.parent && !history.end && <p>Its parent gets an error for this step.</p>}
      </>
    ),
    async act() {
      await append(target, cancelling);
      return `Cancelled ${key}.`;
    },
  };
}
