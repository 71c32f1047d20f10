/** What the list of runs and a run's page both show. */
import type { VNode } from "preact";
import type { RunState, StepStatus } from "../../../../workflow/history.ts";
import { WAKING } from "../../../../workflow/messages.ts";
import { Badge, Link, Relative, type Tone } from "../../parts/basics.tsx";
import { topicRoute } from "../../route.ts";
import type { TopicState } from "../../snapshot.ts";

export const STATES: Record<RunState, { title: string; tone?: Tone }> = {
  running: { title: "Running", tone: "info" },
  waiting: { title: "Waiting", tone: "warn" },
  failed: { title: "Failed", tone: "bad" },
  done: { title: "Done", tone: "good" },
  cancelled: { title: "Cancelled" },
};

/** It goes by the metrics, so that other topics cost no request. Before a worker has run, there is only the name. */
export function hasRuns({ name, groups }: TopicState): boolean {
  const types = groups.find((group) => group.name === "workflows")?.types;
  if (types === undefined) return name === "workflows";
  return types !== "any" && WAKING.every((waking) => types.some((type) => type.name === waking));
}

export function State({ state }: { state: RunState }): VNode {
  return <Badge tone={STATES[state]?.tone}>{state}</Badge>;
}

export function RunLink({ topic, run, children = run }: { topic: string; run: string; children?: string }): VNode {
  return <Link to={topicRoute(topic, "runs", { run })}>{children}</Link>;
}

/** The step of a wait is called `signal#n`. */
export function signalOf({ name }: StepStatus): string {
  return name.replace(/#\d+$/, "");
}

/** What happens at the step's `until`. */
export function Due({ step: { kind, until }, now }: { step: StepStatus; now: number }): VNode | null {
  // A wait can be longer than a date reaches.
  const at = until?.toJSON();
  if (!at) return null;
  const what = kind === "sleep" ? "ends" : kind === "signal" ? "times out" : "next attempt";
  return (
    <>
      {until!.getTime() < now ? "was due" : what} <Relative at={at} now={now} />
    </>
  );
}

export function Waits({ steps, now }: { steps: StepStatus[]; now: number }): VNode | null {
  const [step, ...others] = steps.filter(({ state }) => state === "waiting");
  if (!step) return null;
  return (
    <>
      {step.kind} <strong>{step.kind === "signal" ? signalOf(step) : step.name}</strong>
      {step.until?.toJSON() && (
        <>
          , <Due step={step} now={now} />
        </>
      )}
      {others.length > 0 && ", and more"}
    </>
  );
}
