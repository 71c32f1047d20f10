/** What should run, and who runs it now. */
import type { VNode } from "preact";
import type { UpkeepResult, Worker } from "../../../../mod.ts";
import type { Wire } from "../api.ts";
import { count } from "../format.ts";
import { ActionButton } from "../parts/actions.tsx";
import { Badge, Empty, Link, Loaded, Relative, Table } from "../parts/basics.tsx";
import { topicRoute } from "../route.ts";
import { useQuery, useSession } from "../session.ts";

type Row = Wire<Worker>;

export function Workers({ now }: { now: number }): VNode {
  const { api, access } = useSession();
  const workers = useQuery<Row[]>("/workers", { again: "poll" });

  async function runUpkeep(): Promise<string> {
    const { ran, more } = await api.send<UpkeepResult>("POST", "/upkeep");
    const failed = ran.filter(({ error }) => error);
    if (failed.length > 0) throw new Error(`Upkeep ran, and ${count(failed.length, "chore")} failed.`);
    return more ? "Upkeep ran, and has work left." : "Upkeep ran, and has nothing left to do.";
  }

  return (
    <>
      <div class="row">
        <h1>Workers</h1>
        {access.scopes.includes("admin") && !access.topics && (
          <div class="buttons">
            <ActionButton act={runUpkeep}>Run upkeep now</ActionButton>
          </div>
        )}
      </div>
      <Loaded query={workers}>
        {(rows) => (
          <>
            <h2>
              Consumers <small>Those that only fetch now and then, such as cron jobs, are not listed</small>
            </h2>
            <Consumers rows={rows.filter(({ kind }) => kind === "consume")} now={now} />
            <h2>Upkeep</h2>
            <Chores rows={rows.filter(({ kind }) => kind !== "consume")} now={now} />
          </>
        )}
      </Loaded>
    </>
  );
}

function Consumers({ rows, now }: { rows: Row[]; now: number }): VNode {
  if (rows.length === 0) return <Empty title="No groups yet" />;
  return (
    <Table
      label="Consumers"
      rows={rows}
      keyOf={({ id }) => id}
      columns={[
        { title: "Group", cell: ({ group }) => group },
        { title: "Topic", kind: "wide", cell: ({ topic }) => <Link to={topicRoute(topic!)}>{topic}</Link> },
        {
          title: "Running now",
          kind: "wide",
          cell: (row) => <Instances worker={row} now={now} none="nobody" />,
        },
      ]}
    />
  );
}

function Chores({ rows, now }: { rows: Row[]; now: number }): VNode {
  if (rows.length === 0) return <Empty title="Upkeep has not run yet" />;
  return (
    <Table
      label="Upkeep"
      rows={rows.toSorted((a, b) => b.failures - a.failures)}
      keyOf={({ id }) => id}
      columns={[
        { title: "Chore", cell: ({ kind }) => kind },
        {
          title: "Of",
          cell: ({ topic }) =>
            topic ? <Link to={topicRoute(topic)}>{topic}</Link> : <span class="muted">the system</span>,
        },
        {
          title: "Last worked",
          cell: ({ lastRunAt }) => lastRunAt ? <Relative at={lastRunAt} now={now} /> : <span class="muted">never</span>,
        },
        {
          title: "State",
          kind: "wide",
          cell: (row) =>
            row.error
              ? (
                <>
                  <Badge tone="bad">{count(row.failures, "failure")}</Badge> <span class="error">{row.error}</span>
                </>
              )
              : <Instances worker={row} now={now} none="idle" />,
        },
      ]}
    />
  );
}

function Instances({ worker: { instances }, now, none }: { worker: Row; now: number; none: string }): VNode {
  if (instances.length === 0) return <span class="muted">{none}</span>;
  return (
    <ul class="instances">
      {instances.map(({ id, identity, waitingFor, startedAt, heartbeatAt }) => (
        <li key={id}>
          <Badge tone={waitingFor ? "warn" : "good"}>{waitingFor ? "waiting" : "running"}</Badge> {identity}{" "}
          <small>
            {waitingFor && `to declare ${waitingFor}; `}
            started <Relative at={startedAt} now={now} />, seen <Relative at={heartbeatAt} now={now} />
          </small>
        </li>
      ))}
    </ul>
  );
}
