/** One scenario, with its controls and its dashboard. */
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useReducer, useState } from "preact/hooks";
import { FIRST_STEPS } from "../../subjects.ts";
import { catalog } from "./catalog.ts";
import { Controls } from "./controls.tsx";
import { Dashboard } from "./dashboard.tsx";
import { Drafts } from "./drafts.ts";
import { Problem } from "./problem.tsx";
import { dashboardHash, type Opened } from "./route.ts";
import type { Session } from "./session.ts";
import { panel, Tabs } from "./tabs.tsx";
import { Workbench } from "./workbench.tsx";

const SHARED = "This source came with the link. Read it first: it runs in your browser, and only when you press Run.";

export function ScenarioPage({ session, opened }: { session: Session; opened: Opened }): VNode {
  const { scenario, shared } = opened;
  const view = opened.dashboardAt === undefined ? "scenario" : "dashboard";
  const drafts = useMemo(() => new Drafts(opened.key, opened.original), []);
  const [, update] = useReducer((count: number, _: unknown) => count + 1, 0);
  useEffect(() => {
    addEventListener("storage", update);
    return () => removeEventListener("storage", update);
  }, []);

  function onChange(): void {
    update(undefined);
    // A link that was copied before this edit would open the older source on a reload.
    if (location.hash !== opened.hash) history.replaceState(null, "", opened.hash);
  }

  function show(chosen: typeof view): void {
    if (chosen !== view) location.hash = chosen === "dashboard" ? dashboardHash(opened) : opened.hash;
  }

  // Each tab has a database of its own, so a dashboard's address has nothing to show until the scenario has run.
  const [filling, setFilling] = useState(view === "dashboard" && !shared);
  useLayoutEffect(() => void (filling && session.advance(drafts.source, Infinity)), []);
  useEffect(() => void (session.busy || setFilling(false)), [session.busy]);

  return (
    <main>
      <header>
        <h1 tabIndex={-1}>
          <span>{shared ? "shared" : scenario.id}</span> {shared && scenario.id === "new" ? "Scenario" : scenario.title}
        </h1>
        <p class={shared ? "shared" : undefined}>{shared ? SHARED : scenario.summary}</p>
        {!shared && <FirstSteps id={scenario.id} />}
      </header>
      <div class="toolbar">
        <div class="run-bar">
          <Controls session={session} advance={(steps) => session.advance(drafts.source, steps)} />
          <Problem session={session} />
        </div>
        <Tabs label="View" tabs={{ scenario: "Scenario", dashboard: "Dashboard" }} selected={view} onSelect={show} />
      </div>
      <div class="workbench" {...panel("scenario", view)}>
        <Workbench session={session} opened={opened} drafts={drafts} onChange={onChange} />
      </div>
      <div class="pane dashboard-pane" {...panel("dashboard", view)}>
        {opened.dashboardAt !== undefined &&
          (filling
            ? <p class="placeholder">Running the scenario, to fill this tab's database…</p>
            : <Dashboard key={session.generation + opened.dashboardAt} session={session} hash={opened.dashboardAt} />)}
      </div>
    </main>
  );
}

/** Where a scenario is on the newcomer's path, and the way on. */
function FirstSteps({ id }: { id: string }): VNode | null {
  const { title, numbers } = FIRST_STEPS;
  const place = numbers.indexOf(id) + 1;
  if (place === 0) return null;
  const next = catalog.find((scenario) => scenario.id === numbers[place]);
  return (
    <p class="first-steps">
      {title}, {place} of {numbers.length}.{" "}
      {next ? <a href={`#${next.id}`}>Next: {next.title}</a> : "Next, choose any subject."}
    </p>
  );
}
