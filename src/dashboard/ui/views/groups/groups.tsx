/** Each group of a topic, drawn on the log. */
import type { VNode } from "preact";
import { path } from "../../api.ts";
import { roughly } from "../../format.ts";
import { AskButton, PauseButtons } from "../../parts/actions.tsx";
import { Badge, Count, Empty, Fact, Link, type Tone, Version } from "../../parts/basics.tsx";
import { LagChart, LogBar } from "../../parts/charts.tsx";
import { topicRoute } from "../../route.ts";
import { useQuery, useScope, useSession } from "../../session.ts";
import type { GroupState, TopicState } from "../../snapshot.ts";
import { describeGroupLimits, limitsQuestion } from "./limits.tsx";
import { deleteQuestion, replayQuestion, seekQuestion } from "./questions.tsx";
import { Outlook, Tenants, Waits } from "./waits.tsx";

/** The messages that a group passed for their type, and has not replayed. */
interface Skipped {
  count: number;
  partial: boolean;
}

export function Groups({ topic, now }: { topic: TopicState; now: number }): VNode {
  if (topic.groups.length === 0) {
    return <Empty title="No groups yet">A group appears here when its first consumer starts.</Empty>;
  }
  return <>{topic.groups.map((group) => <GroupCard key={group.name} topic={topic} group={group} now={now} />)}</>;
}

function GroupCard({ topic, group, now }: { topic: TopicState; group: GroupState; now: number }): VNode {
  const { api } = useSession();
  const { name, limits, declaredLimits } = group;
  const groupPath = path`/topics/${topic.name}/groups/${name}`;
  const limitsText = describeGroupLimits(limits);
  // The group's own figure is a counter, which no replay lowers.
  const { data: skipped } = useQuery<Skipped>(`${groupPath}/skipped`, {
    again: group.skipped > 0 ? "poll" : "never",
    stamp: group.skipped > 0,
    load: async (api, signal) =>
      group.skipped > 0 ? await api.get(`${groupPath}/skipped`, signal) : { count: 0, partial: false },
  });
  const isBound = group.bindings.some((binding) => binding !== "#");
  const failures = (tab: "retries" | "dead", value: number, tone: Tone): VNode =>
    value === 0 ? <Count value={0} /> : (
      <Link to={topicRoute(topic.name, tab, {}, name)}>
        <Count value={value} tone={tone} />
      </Link>
    );

  return (
    <section class="card padded group" aria-label={name}>
      <div class="row">
        <div class="badges">
          <h2>{name}</h2>
          {group.types === "any"
            ? <Badge>any message</Badge>
            : group.types.map((type) => <Version key={JSON.stringify(type)} {...type} />)}
          {group.bindings.filter((binding) => binding !== "#").map((binding) => <Badge key={binding}>{binding}</Badge>)}
          <Outlook group={group} />
        </div>
        {useScope("admin") && (
          <div class="buttons">
            {Boolean(skipped?.count || skipped?.partial) && (
              <AskButton question={() => replayQuestion(api, groupPath, group)}>Replay skipped</AskButton>
            )}
            <PauseButtons name={name} path={groupPath} paused={group.paused} />
            <AskButton question={() => limitsQuestion(api, groupPath, group)}>Limits</AskButton>
            <AskButton question={() => seekQuestion(api, topic.name, groupPath, group)}>Seek</AskButton>
            <AskButton tone="danger" question={() => deleteQuestion(api, groupPath, group)}>Delete</AskButton>
          </div>
        )}
      </div>
      <LogBar topic={topic} group={group} />
      <dl class="facts">
        <Fact label="Lag">
          <Count value={group.lag} />
        </Fact>
        <Fact label="Leased">
          <Count value={group.inFlight} />
        </Fact>
        {group.delayed > 0 && (
          <Fact label="Delayed">
            <Link to={topicRoute(topic.name, "messages", { pending: "true" })}>
              <Count value={group.delayed} />
            </Link>
          </Fact>
        )}
        <Fact label="Retrying">{failures("retries", group.retrying, "warn")}</Fact>
        <Fact label="Dead">{failures("dead", group.dead, "bad")}</Fact>
        <Fact label="Skipped">
          {skipped ? <Count value={skipped.count} /> : "…"}
          {skipped?.partial && <small>or more</small>}
        </Fact>
        {group.expired > 0 && (
          <Fact label="Expired">
            <Count value={group.expired} tone="warn" />
          </Fact>
        )}
        {isBound && (
          <Fact label="Passed over in all">
            <Count value={group.skipped} />
          </Fact>
        )}
        <Fact label="Consumers">
          <Count value={group.consumers} />
        </Fact>
        {group.oldestUnsettledAge > 0 && (
          <Fact label="Oldest unsettled">
            <Link to={topicRoute(topic.name, "messages", { from: String(group.committed + 1) })}>
              {roughly(group.oldestUnsettledAge)}
            </Link>
          </Fact>
        )}
      </dl>
      <LagChart series={group.lags} />
      <Waits topic={topic} group={group} />
      {limits.tenant && <Tenants topic={topic.name} group={name} now={now} />}
      {(limitsText || declaredLimits) && (
        <small>
          Limits: {limitsText || "none"}{" "}
          {declaredLimits && (
            <Badge tone="warn">the code declares {describeGroupLimits(declaredLimits) || "none"}</Badge>
          )}
        </small>
      )}
    </section>
  );
}
