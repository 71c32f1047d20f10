import type { VNode } from "preact";
import type { Schedule } from "../../../../mod.ts";
import { exactPayload, stringifyExact } from "../../../util/json-digits.ts";
import { path, type Wire } from "../api.ts";
import { clip, number } from "../format.ts";
import { AskButton, PauseButtons } from "../parts/actions.tsx";
import { Badge, Empty, Link, Loaded, Relative, Table, Version } from "../parts/basics.tsx";
import { topicRoute } from "../route.ts";
import { useQuery, useScope, useSession } from "../session.ts";

type Row = Wire<Schedule>;

/** Upkeep needs a moment to notice a tick. */
const OVERDUE_MS = 60_000;

export function Schedules({ now }: { now: number }): VNode {
  const schedules = useQuery<Row[]>("/schedules", { again: "poll" });
  return (
    <>
      <h1>Schedules</h1>
      <Loaded query={schedules}>
        {(rows) =>
          rows.length > 0 ? <ScheduleTable rows={rows} now={now} /> : (
            <Empty title="No schedules">
              A schedule appears here when an application registers it.
            </Empty>
          )}
      </Loaded>
    </>
  );
}

function ScheduleTable({ rows, now }: { rows: Row[]; now: number }): VNode {
  const time = (at: string | null, none: string): VNode =>
    at ? <Relative at={at} now={now} /> : <span class="muted">{none}</span>;
  const actions = { title: "Actions", kind: "actions", cell: (row: Row) => <Actions schedule={row} /> } as const;
  return (
    <Table
      label="Schedules"
      rows={rows}
      keyOf={({ name }) => name}
      columns={[
        {
          title: "Schedule",
          cell: ({ name, paused, nextRunAt, error }) => (
            <>
              <span class="badges">
                {name}
                {paused && <Badge tone="warn">paused</Badge>}
                {nextRunAt && Date.parse(nextRunAt) < now - OVERDUE_MS && <Badge tone="bad">overdue</Badge>}
              </span>
              {error && <small class="error">{error}</small>}
            </>
          ),
        },
        {
          title: "When",
          cell: ({ cron, timezone }) => (
            <>
              <code class="cron">{cron}</code>
              <br />
              <small>{timezone}</small>
            </>
          ),
        },
        { title: "Last run", cell: ({ lastRunAt }) => time(lastRunAt, "never") },
        { title: "Next run", cell: ({ nextRunAt }) => time(nextRunAt, "none") },
        {
          title: "Produces",
          kind: "wide",
          cell: (schedule) => (
            <>
              <span class="badges">
                <Link to={topicRoute(schedule.topic, "messages")}>{schedule.topic}</Link>
                <Version name={schedule.messageName} version={schedule.version} />
              </span>
              <code class="muted">{clip(stringifyExact(exactPayload(schedule)), 120)}</code>
            </>
          ),
        },
        ...useScope("admin") ? [actions] : [],
      ]}
    />
  );
}

function Actions({ schedule: { name, topic, paused } }: { schedule: Row }): VNode {
  const { api } = useSession();
  const schedulePath = path`/schedules/${name}`;

  async function run(): Promise<string> {
    const { id } = await api.send<{ id: number }>("POST", `${schedulePath}/run`);
    return `Produced message ${number(id)} to ${topic}.`;
  }
  async function remove(): Promise<string> {
    await api.send("DELETE", schedulePath);
    return `Deleted ${name}.`;
  }

  return (
    <div class="buttons">
      <PauseButtons name={name} path={schedulePath} paused={paused} />
      <AskButton
        question={() => ({
          title: `Run ${name} now?`,
          body: <p>One message is produced to {topic}. The next tick stays where it is.</p>,
          verb: "Run",
          act: run,
        })}
      >
        Run now
      </AskButton>
      <AskButton
        tone="danger"
        question={() => ({
          title: `Delete ${name}?`,
          body: <p>It produces nothing more, until an application registers it again.</p>,
          verb: "Delete schedule",
          destroys: true,
          act: remove,
        })}
      >
        Delete
      </AskButton>
    </div>
  );
}
