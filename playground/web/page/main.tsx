/** The page: the list of scenarios, and the chosen one with its dashboard. */
import { render, type VNode } from "preact";
import { useEffect, useLayoutEffect, useReducer, useRef, useState } from "preact/hooks";
import { mountDashboard } from "../../../src/dashboard/ui/mount.tsx";
import { catalog, linkedScenario, type Listed, saveSource, sourceOf } from "./catalog.ts";
import { Controls } from "./controls.tsx";
import { Session } from "./session.ts";
import { panel, Tabs } from "./tabs.tsx";
import { Workbench } from "./workbench.tsx";

function App({ session }: { session: Session }): VNode {
  const [scenario, setScenario] = useState(linkedScenario);
  const [, update] = useReducer((count: number, _: void) => count + 1, 0);
  useLayoutEffect(() => {
    session.onChange = update;
    addEventListener("hashchange", () => {
      session.reset(false);
      setScenario(linkedScenario());
    });
  }, []);
  useEffect(() => void (document.title = `${scenario.number} ${scenario.title} · pgtopic playground`), [scenario]);

  return (
    <>
      <nav aria-label="Scenarios">
        <button type="button" class="skip button" onClick={() => document.querySelector("h1")!.focus()}>
          Skip to the scenario
        </button>
        <p class="brand">
          <img src="icon.svg" alt="" width={22} height={22} /> <b>pgtopic</b> <span>playground</span>
        </p>
        <select
          aria-label="Scenario"
          value={scenario.number}
          onChange={(event) => location.hash = event.currentTarget.value}
        >
          {catalog.map(({ number, title }) => <option key={number} value={number}>{number} {title}</option>)}
        </select>
        <ol>
          {catalog.map(({ number, title }) => (
            <li key={number}>
              <a href={`#${number}`} aria-current={number === scenario.number ? "page" : undefined}>
                <span>{number}</span> {title}
              </a>
            </li>
          ))}
        </ol>
      </nav>
      <ScenarioPage key={scenario.number} session={session} scenario={scenario} />
    </>
  );
}

function ScenarioPage({ session, scenario }: { session: Session; scenario: Listed }): VNode {
  const [source, setSource] = useState(() => sourceOf(scenario));
  const [view, setView] = useState<"scenario" | "dashboard">("scenario");
  function edit(edited: string): void {
    saveSource(scenario, edited);
    setSource(edited);
  }

  return (
    <main>
      <header>
        <h1 tabIndex={-1}>
          <span>{scenario.number}</span> {scenario.title}
        </h1>
        <p>{scenario.summary}</p>
      </header>
      <div class="toolbar">
        <Controls session={session} advance={(steps) => session.advance(source, steps)} />
        <Tabs label="View" tabs={{ scenario: "Scenario", dashboard: "Dashboard" }} selected={view} onSelect={setView} />
      </div>
      <div class="workbench" {...panel("scenario", view)}>
        <Workbench session={session} scenario={scenario} source={source} onEdit={edit} />
      </div>
      <div class="pane dashboard-pane" {...panel("dashboard", view)}>
        {view === "dashboard" && <Dashboard key={session.generation} session={session} />}
      </div>
    </main>
  );
}

/** The same UI that the router serves. Its requests go to a router in the worker. */
function Dashboard({ session }: { session: Session }): VNode {
  const host = useRef<HTMLDivElement>(null);
  useEffect(() => mountDashboard(host.current!, { fetch: session.fetch }).unmount, []);
  return <div ref={host} />;
}

render(<App session={new Session()} />, document.getElementById("app")!);
