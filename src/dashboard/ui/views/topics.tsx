/** Every topic, under what needs attention. */
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { bytes, compact, count, number, sum } from "../format.ts";
import { AskButton } from "../parts/actions.tsx";
import { Badge, Count, Empty, Fact, Link, Table, type Tone } from "../parts/basics.tsx";
import { Sparkline } from "../parts/charts.tsx";
import { warningsOf } from "../parts/warnings.tsx";
import { topicRoute } from "../route.ts";
import { useParams, useQuery, useScope, useSession } from "../session.ts";
import type { TopicState } from "../snapshot.ts";
import { createQuestion } from "./topic-questions.tsx";

const FIRST_NOTICES = 4;
const PENDING = "…";

type Row = TopicState | { name: string };

/** Measuring hundreds of topics takes a moment, and their names are shown meanwhile. */
export function Topics({ measured }: { measured: TopicState[] | undefined }): VNode {
  const names = useQuery<{ name: string }[]>("/topics", { again: "never" });
  const rows: Row[] | undefined = measured ?? names.data;
  const topics = measured ?? [];
  const session = useSession();
  const mayCreate = useScope("admin");
  const [{ find: search = "" }, setParams] = useParams();
  const [allNotices, setAllNotices] = useState(false);
  const groups = topics.flatMap((topic) => topic.groups);
  const notices = topics.flatMap((topic) => warningsOf(topic, true));
  const shown = (rows ?? []).filter(({ name }) => name.toLowerCase().includes(search.trim().toLowerCase()));
  const total = (figure: "lag" | "retrying" | "dead", tone?: Tone): ComponentChildren =>
    measured ? <Count value={sum(groups, (group) => group[figure])} tone={tone} /> : PENDING;
  const rates = topics.flatMap(({ rate }) => rate ?? []);
  return (
    <>
      <div class="row">
        <h1>Topics</h1>
        <input
          class="search"
          type="search"
          aria-label="Find a topic"
          placeholder="Find a topic"
          value={search}
          onInput={(event) => setParams({ find: event.currentTarget.value }, "replace")}
        />
        {mayCreate && <AskButton tone="primary" question={() => createQuestion(session)}>New topic</AskButton>}
      </div>
      <dl class="tiles">
        <Fact label="Messages per second">{perSecond(rates.length > 0 ? sum(rates, (rate) => rate) : undefined)}</Fact>
        <Fact label="Lag of all groups">{total("lag")}</Fact>
        <Fact label="Retrying">{total("retrying", "warn")}</Fact>
        <Fact label="Dead letters">{total("dead", "bad")}</Fact>
      </dl>
      {notices.length > 0 && (
        <ul class="notices" aria-label="Needs attention">{allNotices ? notices : notices.slice(0, FIRST_NOTICES)}</ul>
      )}
      {notices.length > FIRST_NOTICES && (
        <div>
          <button type="button" aria-expanded={allNotices} onClick={() => setAllNotices(!allNotices)}>
            {allNotices ? "Show fewer" : `Show ${number(notices.length - FIRST_NOTICES)} more`}
          </button>
        </div>
      )}
      {shown.length > 0
        ? <TopicTable topics={shown} />
        : !rows
        ? !names.error && <p class="loading" role="status">Loading…</p>
        : rows.length > 0
        ? <Empty title={`None of ${count(rows.length, "topic")} matches`} />
        : (
          <Empty title="No topics yet">
            {mayCreate ? "Make one with New topic, or start" : "Start"} an application that registers one.
          </Empty>
        )}
    </>
  );
}

function TopicTable({ topics }: { topics: Row[] }): VNode {
  const figure = (cell: (topic: TopicState) => ComponentChildren) => (row: Row): ComponentChildren =>
    "groups" in row ? cell(row) : PENDING;
  const total = (name: "lag" | "retrying" | "dead", tone?: Tone): (row: Row) => ComponentChildren =>
    figure(({ groups }) => <Count value={sum(groups, (group) => group[name])} tone={tone} />);
  return (
    <Table
      label="Topics"
      rows={topics}
      keyOf={({ name }) => name}
      columns={[
        {
          title: "Topic",
          cell: (row) => (
            <span class="badges">
              <Link to={topicRoute(row.name)}>{row.name}</Link>
              {"groups" in row && <Flags topic={row} />}
            </span>
          ),
        },
        {
          title: "Last id",
          kind: "number",
          cell: figure(({ lastId }) => lastId === null ? <span class="muted">empty</span> : <Count value={lastId} />),
        },
        { title: "On disk", kind: "number", cell: figure((topic) => bytes(topic.bytes)) },
        { title: "Per second", kind: "number", cell: figure(({ rate }) => perSecond(rate)) },
        { title: "Lag", kind: "number", cell: total("lag") },
        { title: "Lag over time", cell: figure(({ lags }) => <Sparkline series={lags} />) },
        { title: "Retrying", kind: "number", cell: total("retrying", "warn") },
        { title: "Dead", kind: "number", cell: total("dead", "bad") },
      ]}
    />
  );
}

function Flags({ topic: { warnings, groups } }: { topic: TopicState }): VNode {
  const paused = sum(groups, (group) => Number(group.paused));
  const overridden = groups.filter(({ declaredLimits }) => declaredLimits).length;
  return (
    <>
      {warnings.length > 0 && <Badge tone="warn">{count(warnings.length, "warning")}</Badge>}
      {paused > 0 && <Badge tone="warn">{paused} paused</Badge>}
      {overridden > 0 && <Badge tone="warn">limits overridden in {count(overridden, "group")}</Badge>}
    </>
  );
}

function perSecond(rate: number | undefined): VNode {
  return <span class={rate ? undefined : "muted"}>{rate === undefined ? "–" : compact(rate)}</span>;
}
