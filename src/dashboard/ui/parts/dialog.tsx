/** Asks before acting, and shows the dry run of a question that has one. */
import type { VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { sleep } from "../../../util/timers.ts";
import type { Plan, Question, Values } from "../question.ts";
import { type Query, useQuery, useSession } from "../session.ts";
import { useAction, valuesIn, valuesOf } from "./actions.tsx";
import { Failure, Field, Notice } from "./basics.tsx";

const TYPING_MS = 300;

export function Dialog({ question, onClose }: { question: Question; onClose(): void }): VNode {
  const { title, body, verb, destroys, typed } = question;
  const { notify } = useSession();
  const dialog = useRef<HTMLDialogElement>(null);
  const form = useRef<HTMLFormElement>(null);
  const titleId = useId();
  const [error, setError] = useState<Error>();
  // An edit changes the key, which withdraws the plan at once. Firefox also reports input where nothing has changed.
  const [edits, setEdits] = useState("");
  const plan = useQuery(`plan ${edits}`, {
    again: "never",
    async load(_api, signal) {
      if (edits) await sleep(TYPING_MS, signal);
      return signal.aborted ? null : await question.plan?.(valuesIn(form.current!), signal);
    },
  });
  const planned = plan.data?.act;
  const act = question.act ?? (planned && (() => planned()));
  const [run, busy] = useAction((values: Values) => act!(values), (failure) => {
    if (!failure) dialog.current?.close();
    else if (dialog.current?.open) setError(failure);
    else notify(failure);
  });
  useLayoutEffect(() => dialog.current!.showModal(), []);

  function edited({ target }: Event): void {
    setError(undefined);
    if (!question.plan || (target as HTMLInputElement).name === "typed") return;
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
    <Notice tone={data.loses ? "bad" : "info"} title={data.effect}>
      {data.details?.map((detail) => detail && <p key={detail}>{detail}</p>)}
    </Notice>
  );
}
