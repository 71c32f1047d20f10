/** Asks before acting, and shows the dry run of a question that has one. */
import type { VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { sleep } from "../../../util/timers.ts";
import type { Plan, Question, Values } from "../question.ts";
import { type Query, useQuery, useSession } from "../session.ts";
import { useAction, valuesIn, valuesOf } from "./actions.tsx";
import { Failure, Field, Notice } from "./basics.tsx";

const TYPING_MS = 300;
/** These fields change no plan. */
const CONFIRMATIONS = ["typed", "regardless"];
const GROWN = "Nothing was done, because more has arrived since the count. Check the new one, and confirm again.";

export function Dialog({ question, onClose }: { question: Question; onClose(): void }): VNode {
  const { title, body, verb, destroys, typed } = question;
  const { notify } = useSession();
  const dialog = useRef<HTMLDialogElement>(null);
  const form = useRef<HTMLFormElement>(null);
  const titleId = useId();
  const [error, setError] = useState<Error>();
  // An edit changes the key, which withdraws the plan at once. Firefox also reports input where nothing has changed.
  const [edits, setEdits] = useState("");
  const [recounts, setRecounts] = useState(0);
  const plan = useQuery(`plan ${recounts} ${edits}`, {
    again: "never",
    async load(_api, signal) {
      if (edits) await sleep(TYPING_MS, signal);
      return signal.aborted ? null : await question.plan?.(valuesIn(form.current!), signal);
    },
  });
  const act = question.act ?? (plan.data?.act && carryOut);
  const [run, busy] = useAction((values: Values) => act!(values), (failure) => {
    if (!failure) dialog.current?.close();
    else if (dialog.current?.open) setError(failure);
    else notify(failure);
  });
  useLayoutEffect(() => dialog.current!.showModal(), []);

  async function carryOut(values: Values): Promise<string> {
    const { hasGrown, act } = plan.data!;
    if (!values("regardless") && await hasGrown?.()) {
      setRecounts(recounts + 1);
      throw new Error(GROWN);
    }
    // Counting again takes time, in which the operator may have thought better of it.
    if (!dialog.current?.open) return "Cancelled. Nothing was done.";
    return await act!();
  }

  function edited({ target }: Event): void {
    setError(undefined);
    if (!question.plan || CONFIRMATIONS.includes((target as HTMLInputElement).name)) return;
    setEdits(JSON.stringify([...new FormData(form.current!)]));
  }

  function submit(event: SubmitEvent): void {
    const values = valuesOf(event);
    if (typed !== undefined && values("typed") !== typed) return setError(new Error(`Type ${typed} to go ahead.`));
    setError(undefined);
    if (act) run(values);
  }

  // Cancel comes first, so that it has the focus where there is nothing to fill in, and Enter destroys nothing.
  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={onClose}>
      <form ref={form} onInput={edited} onSubmit={submit}>
        <h2 id={titleId}>{title}</h2>
        {body}
        {question.plan && (
          <div class="plan" role="status">
            <PlanNotice {...plan} />
          </div>
        )}
        {typed !== undefined && (
          <Field label={`Type ${typed} to confirm`}>
            <input name="typed" autocomplete="off" spellcheck={false} required />
          </Field>
        )}
        {error && <Failure error={error} />}
        {recounts > 0 && (
          <label class="choice">
            <input name="regardless" type="checkbox" /> Go ahead even if still more arrives
          </label>
        )}
        <div class="buttons">
          <button type="button" onClick={() => dialog.current!.close()}>Cancel</button>
          <button type="submit" class={destroys ? "primary danger" : "primary"} aria-busy={busy} aria-disabled={!act}>
            {verb}
          </button>
        </div>
      </form>
    </dialog>
  );
}

function PlanNotice({ data, error }: Query<Plan | null | undefined>): VNode {
  if (error) return <Failure error={error} />;
  if (!data) return <p class="muted">{data === null ? "What this would do is counted first." : "Counting…"}</p>;
  return (
    <>
      {data.warning && <Notice tone="warn" title={data.warning} />}
      <Notice tone={data.loses ? "bad" : "info"} title={data.effect}>
        {data.details?.map((detail) => detail && <p key={detail}>{detail}</p>)}
      </Notice>
    </>
  );
}
