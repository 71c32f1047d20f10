/** Run, Step, Stop and Reset, and how the run stands. */
import type { VNode } from "preact";
import type { Session } from "./session.ts";

export function Controls({ session, advance }: { session: Session; advance(steps: number): void }): VNode {
  const { name } = session.phase;
  // A disabled button would lose the focus, and stepping by keyboard with it.
  const button = (label: string, enabled: boolean, act: () => void, icon: string, primary = false): VNode => (
    <button
      type="button"
      class={primary ? "button primary" : "button"}
      aria-disabled={!enabled}
      onClick={() => enabled && act()}
    >
      <svg viewBox="0 0 12 12" aria-hidden="true">
        <path d={icon} />
      </svg>
      {label}
    </button>
  );
  const [tone, text] = status(session);
  return (
    <div class="controls">
      {button("Run", name !== "running", () => advance(Infinity), "M2 1l9 5-9 5z", true)}
      {button("Step", name !== "running", () => advance(1), "M1 1l7 5-7 5zM9 1h2v10H9z")}
      {button("Stop", name === "running" || session.busy, () => session.stop(), "M2 2h8v8H2z")}
      {button("Reset", true, () => session.reset(true), "M11 1L4 6l7 5zM1 1h2v10H1z")}
      <p class={`status ${tone}`} role="status">{text}</p>
    </div>
  );
}

function status({ phase, loading, entries, overdue }: Session): [tone: string, text: string] {
  if (phase.name === "stopped") return ["", "Stopped"];
  if (loading !== undefined) return ["", "Loading Postgres…"];
  if (phase.name === "broken") return ["failed", "No database"];
  if (overdue) return ["overdue", "Still running. If it is in an endless loop, press Stop."];
  if (phase.name !== "ended") return ["", { idle: "Ready", running: "Running…", paused: "Paused" }[phase.name]];

  // From the entries, because a check or an error may come after the scenario has returned.
  const { status, checks } = phase.outcome;
  const shown = entries.filter((entry) => entry.kind === "check");
  const total = Math.max(checks, shown.length);
  const counted = `${total} ${total === 1 ? "check" : "checks"}`;
  const failed = shown.filter(({ passed }) => !passed).length;
  if (entries.some(({ kind }) => kind === "error")) return ["failed", "Failed with an error"];
  if (failed > 0) return ["failed", `${failed} of ${counted} failed`];
  return status === "failed" ? ["failed", "Failed"] : ["passed", `${counted} passed`];
}
