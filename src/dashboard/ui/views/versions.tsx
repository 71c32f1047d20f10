/** Whether each version in a topic is still needed. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { TopicHealth, VersionHealth } from "../../../../mod.ts";
import { path } from "../api.ts";
import { localTime, number } from "../format.ts";
import { Badge, Count, Empty, Link, Loaded, Table, Version } from "../parts/basics.tsx";
import { topicRoute } from "../route.ts";
import { useQuery } from "../session.ts";

const TONES = { live: "good", drained: "info", retired: undefined } as const;

/** Health counts every row of the log, so it is loaded when the tab opens and when asked for, and never polled. */
export function Versions({ topic }: { topic: string }): VNode {
  const [round, setRound] = useState(0);
  const healthPath = path`/topics/${topic}/health`;
  const health = useQuery(`${healthPath} ${round}`, {
    again: "never",
    load: async (api, signal) => ({ ...await api.get<TopicHealth>(healthPath, signal), at: Date.now() }),
  });
  const counting = !health.data && !health.error;
  return (
    <>
      <div class="row">
        <p class="muted">{health.data && `Counted at ${localTime(health.data.at)}. `}Counting reads the whole log.</p>
        <div class="buttons">
          <button type="button" aria-busy={counting} onClick={() => counting || setRound(round + 1)}>
            Count again
          </button>
        </div>
      </div>
      <Loaded query={health} waiting="Counting…">
        {({ versions }) =>
          versions.length > 0
            ? <VersionTable topic={topic} versions={versions} />
            : <Empty title="No versions yet">The topic has no messages and no groups.</Empty>}
      </Loaded>
    </>
  );
}

function VersionTable({ topic, versions }: { topic: string; versions: VersionHealth[] }): VNode {
  return (
    <Table
      label="Versions"
      rows={versions}
      keyOf={({ name, version }) => `${version} ${name ?? ""}`}
      columns={[
        {
          title: "Type",
          cell: ({ name, version, status }) => (
            <span class="badges">
              <Version name={name} version={version} />
              <Badge tone={TONES[status]}>{status}</Badge>
            </span>
          ),
        },
        {
          title: "Rows",
          kind: "number",
          cell: ({ name, version, rows }) =>
            rows === 0
              ? <Count value={0} />
              : (
                <Link to={topicRoute(topic, "messages", { name: name ?? undefined, version: String(version) })}>
                  <Count value={rows} />
                </Link>
              ),
        },
        { title: "Heads", kind: "number", cell: ({ heads }) => <Count value={heads} /> },
        {
          title: "Groups",
          kind: "wide",
          cell: ({ groups }) => (
            <ul class="reasons">
              {groups.length === 0 && <li class="muted">none receives it</li>}
              {groups.map(({ name, unread, unresolved }) => (
                <li key={name}>
                  {name} <small>{number(unread)} unread, {number(unresolved)} unresolved</small>
                </li>
              ))}
            </ul>
          ),
        },
        {
          title: "Can it be dropped?",
          kind: "wide",
          cell: ({ status, reasons }) => (
            <ul class="reasons">
              {status !== "drained" && (
                <li>
                  <strong>{status === "live" ? "No" : "Yes"}</strong>
                </li>
              )}
              {reasons.map((why) => <li key={why}>{why}</li>)}
            </ul>
          ),
        },
      ]}
    />
  );
}
