/** A topic's runs, by state. */
import type { VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import type { RunState } from "../../../../workflow/history.ts";
import { runId, workflowOf } from "../../../../workflow/messages.ts";
import { query } from "../../api.ts";
import { firstLine, localTime } from "../../format.ts";
import { fromField, toField } from "../../input.ts";
import { Empty, Field, Link, Loaded, Relative, Table } from "../../parts/basics.tsx";
import { Filters } from "../../parts/filters.tsx";
import { Pager } from "../../parts/pager.tsx";
import type { Values } from "../../question.ts";
import { topicRoute } from "../../route.ts";
import { useParams, useQuery, useSession } from "../../session.ts";
import { RunLink, State, STATES, Waits } from "./parts.tsx";
import { type ListedRun, type RunFilter, RunSearch } from "./search.ts";

export function RunList({ topic, now }: { topic: string; now: number }): VNode {
  const { navigate, refresh } = useSession();
  const [{ state: given, workflow, id }] = useParams();
  const states = Object.keys(STATES) as RunState[];
  const filter = { state: states.find((each) => each === given), workflow, id };

  function find(values: Values): void {
    const [workflow, id] = [fromField(values("workflow")), fromField(values("id"))];
    navigate(topicRoute(topic, "runs", workflow && id ? { run: `${workflow}/${id}` } : { ...filter, workflow, id }));
    refresh();
  }

  return (
    <>
      <Filters shown={{ workflow: toField(workflow), id: toField(id) }} onSubmit={find}>
        <nav class="states" aria-label="State">
          {[undefined, ...states].map((state) => (
            <Link key={state} to={topicRoute(topic, "runs", { ...filter, state })} current={state === filter.state}>
              {state ? STATES[state].title : "All"}
            </Link>
          ))}
        </nav>
        <Field label="Workflow">
          <input name="workflow" autocomplete="off" />
        </Field>
        <Field label="Run id">
          <input name="id" autocomplete="off" />
        </Field>
        <button type="submit">Show</button>
      </Filters>
      <Pages key={query(filter)} topic={topic} filter={filter} now={now} />
    </>
  );
}

/** A search is too costly to poll. */
function Pages({ topic, filter, now }: { topic: string; filter: RunFilter; now: number }): VNode {
  const { api, refresh, revision } = useSession();
  const [{ page: from }, setParams] = useParams();
  const search = useMemo(() => new RunSearch(api, topic, filter), [api, revision]);
  const page = useQuery(`runs ${from}`, { load: (_api, signal) => search.page(from, signal) });
  const { runs, next } = page.data ?? {};
  // While the search goes on by itself, how far it has come.
  const [reached, setReached] = useState<string>();
  const isSearching = reached !== undefined;
  const canGoOn = next !== undefined && runs!.length === 0;
  useEffect(() => {
    if (!isSearching || !(page.data ?? page.error)) return;
    setReached(canGoOn ? next.at : undefined);
    if (canGoOn) setParams({ page: String(next.id) }, "replace");
  }, [isSearching, page.data, page.error]);

  const sought = `${from ? "older " : ""}${filter.state ?? ""} runs${
    filter.workflow ?? filter.id ? " that match" : ""
  }`;
  return (
    <>
      <Pager labels={["Newer", "Older"]} next={next?.id}>
        <button type="button" class="plain" onClick={refresh}>Refresh</button> Last changed first
      </Pager>
      {isSearching || canGoOn
        ? (
          <div class="card empty">
            <strong role="status">
              {isSearching ? "Searching. " : ""}No {sought} back to {localTime(next?.at ?? reached!)}
            </strong>
            <p>
              <button type="button" class="plain" onClick={() => setReached(isSearching ? undefined : next!.at)}>
                {isSearching ? "Stop" : "Search further back"}
              </button>
            </p>
          </div>
        )
        : (
          <Loaded query={page}>
            {({ runs }) =>
              runs.length > 0 ? <RunTable topic={topic} runs={runs} now={now} /> : <Empty title={`No ${sought}`} />}
          </Loaded>
        )}
      {next && runs!.length > 0 && <p class="muted">Searched back to {localTime(next.at)}. There may be older runs.</p>}
    </>
  );
}

function RunTable({ topic, runs, now }: { topic: string; runs: ListedRun[]; now: number }): VNode {
  return (
    <Table
      label="Runs"
      rows={runs}
      keyOf={({ key }) => key}
      columns={[
        { title: "Run", cell: ({ key }) => <RunLink topic={topic} run={key}>{toField(runId(key)) || '""'}</RunLink> },
        { title: "Workflow", cell: ({ key }) => workflowOf(key) },
        { title: "State", cell: ({ state }) => <State state={state} /> },
        { title: "Since", cell: ({ since }) => <Relative at={since.toJSON()} now={now} /> },
        {
          title: "Error, or what it waits for",
          kind: "wide",
          cell: ({ state, error, steps }) =>
            error !== undefined
              ? <span class="error">{firstLine(String(error))}</span>
              : state === "waiting" && <Waits steps={steps} now={now} />,
        },
      ]}
    />
  );
}
