/** The page: the list of scenarios, and the one that the URL names. */
import { render, type VNode } from "preact";
import { useEffect, useLayoutEffect, useReducer, useState } from "preact/hooks";
import { hasUnsavedDraft } from "./drafts.ts";
import { resolveRoute, type Route } from "./route.ts";
import { ScenarioList } from "./scenario-list.tsx";
import { ScenarioPage } from "./scenario-page.tsx";
import { Session } from "./session.ts";

function App({ session, first }: { session: Session; first: Route }): VNode {
  const [route, setRoute] = useState(first);
  const [, update] = useReducer((count: number, _: void) => count + 1, 0);
  useLayoutEffect(() => {
    session.onChange = update;
    let shown = first;
    addEventListener("hashchange", async () => {
      const { hash } = location;
      const next = await resolveRoute(hash);
      if (hash !== location.hash) return;
      // The run outlasts a move between a scenario and the pages of its dashboard.
      if ("problem" in next || "problem" in shown || next.key !== shown.key) session.reset(false);
      setRoute(shown = next);
    });
    addEventListener("beforeunload", (event) => hasUnsavedDraft() && event.preventDefault());
  }, []);
  const title = "problem" in route
    ? route.title
    : `${route.shared ? "Shared:" : route.scenario.id} ${route.scenario.title}`;
  useEffect(() => void (document.title = `${title} · pgtopic playground`), [title]);
  const current = "problem" in route || route.shared ? "" : route.scenario.id;

  return (
    <>
      <ScenarioList current={current} />
      {"problem" in route
        ? (
          <main>
            <h1 tabIndex={-1}>{route.title}</h1>
            <p class="notice error" role="alert">{route.problem}</p>
          </main>
        )
        : <ScenarioPage key={route.key} session={session} opened={route} />}
    </>
  );
}

render(<App session={new Session()} first={await resolveRoute(location.hash)} />, document.getElementById("app")!);
