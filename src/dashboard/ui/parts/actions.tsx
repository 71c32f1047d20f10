/** The two ways to change something: a button that acts at once, and a dialog that asks first. */
import type { ComponentChildren, VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Act, Question, Values } from "../question.ts";
import { useSession } from "../session.ts";

export function valuesOf(event: SubmitEvent): Values {
  event.preventDefault();
  return valuesIn(event.currentTarget as HTMLFormElement);
}

export function valuesIn(form: HTMLFormElement): Values {
  const data = new FormData(form);
  return (name) => String(data.get(name) ?? "");
}

/** A second click while the first is under way does nothing. The button stays enabled, so that it keeps the focus. */
export function useAction<Input>(act: Act<Input>, ended: (error?: Error) => void): [(input: Input) => void, boolean] {
  const { notify, refresh } = useSession();
  const running = useRef(false);
  const [busy, setBusy] = useState(false);
  async function run(input: Input): Promise<void> {
    if (running.current) return;
    setBusy(running.current = true);
    try {
      notify(await act(input));
      ended();
    } catch (error) {
      ended(error as Error);
    }
    setBusy(running.current = false);
    // After a failure too: a request whose reply was lost may have taken effect.
    refresh();
  }
  return [run, busy];
}

export function ActionButton(
  { act, idle, children }: { act: Act<void>; idle?: boolean; children: ComponentChildren },
): VNode {
  const { notify } = useSession();
  const [run, busy] = useAction(act, (error) => error && notify(error));
  return <button type="button" aria-busy={busy} aria-disabled={idle} onClick={() => idle || run()}>{children}</button>;
}

/** The question is fixed when the button is pressed, so that a poll cannot change what is being agreed to. */
export function AskButton(
  { question, tone, idle, children }: {
    question(): Question;
    tone?: "primary" | "danger";
    idle?: boolean;
    children: ComponentChildren;
  },
): VNode {
  const { ask } = useSession();
  return (
    <button
      type="button"
      class={tone}
      aria-haspopup="dialog"
      aria-disabled={idle}
      onClick={() => idle || ask(question())}
    >
      {children}
    </button>
  );
}

/** Two buttons that keep their places, where one that toggled would undo itself at a second click. */
export function PauseButtons({ name, path, paused }: { name: string; path: string; paused: boolean }): VNode {
  const { api } = useSession();
  const send = (action: string, done: string): Act<void> => async () => {
    await api.send("POST", `${path}/${action}`);
    return `${done} ${name}.`;
  };
  return (
    <span class="pair">
      <ActionButton act={send("pause", "Paused")} idle={paused}>Pause</ActionButton>
      <ActionButton act={send("resume", "Resumed")} idle={!paused}>Resume</ActionButton>
    </span>
  );
}
