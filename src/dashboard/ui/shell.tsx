/** The frame around the views, for a caller whose access is known. */
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { after } from "../../util/timers.ts";
import type { Api } from "./api.ts";
import { useKeptFocus } from "./focus.ts";
import { localTime } from "./format.ts";
import { Brand, Empty, Failure, Link, Notice } from "./parts/basics.tsx";
import { Dialog } from "./parts/dialog.tsx";
import type { Question } from "./question.ts";
import { fromHash, type Route, toHash } from "./route.ts";
import { type Access, type Session, SessionContext } from "./session.ts";
import { useSnapshot } from "./snapshot.ts";
import { Schedules } from "./views/schedules.tsx";
import { TopicView } from "./views/topic.tsx";
import { Topics } from "./views/topics.tsx";
import { Workers } from "./views/workers.tsx";

export type Surroundings = Pick<Session, "under" | "revision" | "isVisible" | "refresh">;

const TOAST_MS = 6000;

export function Shell(
  { api, access, surroundings, onSignOut }: {
    api: Api;
    access: Access;
    surroundings: Surroundings;
    onSignOut?(): void;
  },
): VNode {
  const [route, navigate] = useRoute(surroundings.under);
  const [question, ask] = useState<Question>();
  const [toast, setToast] = useState<{ outcome: string | Error }>();
  const main = useRef<HTMLElement>(null);
  const notify = (outcome: string | Error): void => setToast({ outcome });
  const section = route.view === "topic" ? "topics" : route.view;

  // A failure stays until it is dismissed.
  useEffect(() => typeof toast?.outcome === "string" ? after(TOAST_MS, () => setToast(undefined)) : undefined, [toast]);
  // A question belongs to the view that asked it.
  useLayoutEffect(() => ask(undefined), [toHash(route)]);
  useKeptFocus(main, route.view === "topic" ? `/${route.topic}/${route.params.run}` : route.view);

  return (
    <SessionContext.Provider value={{ ...surroundings, api, access, route, navigate, ask, notify }}>
      <header class="top">
        {!surroundings.under && <Brand />}
        <nav class="tabs" aria-label="Dashboard">
          <Link to={{ view: "topics" }} current={section === "topics"}>Topics</Link>
          <Link to={{ view: "schedules" }} current={section === "schedules"}>Schedules</Link>
          <Link to={{ view: "workers" }} current={section === "workers"}>Workers</Link>
        </nav>
        {onSignOut && (
          <div class="account">
            <span title="The token's scopes">{access.scopes.join(" · ")}</span>
            <button type="button" onClick={onSignOut}>Sign out</button>
          </div>
        )}
      </header>
      <main ref={main} tabIndex={-1}>
        <Views route={route} />
      </main>
      {question && <Dialog question={question} onClose={() => ask(undefined)} />}
      <div class="toast" role="status">
        {toast && (typeof toast.outcome === "string"
          ? <Notice tone="good" title={toast.outcome} />
          : (
            <Failure error={toast.outcome}>
              <div class="buttons">
                <button type="button" onClick={() => setToast(undefined)}>Dismiss</button>
              </div>
            </Failure>
          ))}
      </div>
    </SessionContext.Provider>
  );
}

function Views({ route }: { route: Route }): VNode {
  const { data, error } = useSnapshot();
  const topic = route.view === "topic" ? data?.topics.find(({ name }) => name === route.topic) : undefined;
  return (
    <>
      {error && (
        <Failure error={error}>
          <p>{data && `What is shown is from ${localTime(data.now)}. `}The dashboard keeps trying.</p>
        </Failure>
      )}
      {!data && !error && route.view !== "topics" && <p class="loading" role="status">Loading…</p>}
      {route.view === "topics" && <Topics measured={data?.topics} />}
      {data && route.view === "schedules" && <Schedules now={data.now} />}
      {data && route.view === "workers" && <Workers now={data.now} />}
      {data && route.view === "topic" &&
        (topic
          ? <TopicView key={topic.name} topic={topic} route={route} now={data.now} unreachable={Boolean(error)} />
          : (
            <Empty title={`There is no topic "${route.topic}"`}>
              It may have been renamed or destroyed, or be hidden from you.{" "}
              <Link to={{ view: "topics" }}>All topics</Link>
            </Empty>
          ))}
    </>
  );
}

function useRoute(under: string | undefined): [Route, Session["navigate"]] {
  const read = (): Route => fromHash(location.hash.slice(under?.length));
  const [route, setRoute] = useState(read);
  useLayoutEffect(() => {
    const follow = (): void => setRoute(read());
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  useEffect(() => {
    if (!under) document.title = `${route.view === "topic" ? route.topic : route.view} · pgtopic`;
  }, [route]);
  return [route, (to, how) => {
    const hash = toHash(to, under);
    if (hash !== location.hash) {
      history[how ? "replaceState" : "pushState"](null, "", location.pathname + location.search + hash);
    }
    setRoute(read());
  }];
}
