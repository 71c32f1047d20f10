/** One topic: its heading, its warnings, and the tab that is open. */
import type { VNode } from "preact";
import { bytes, compact, number, sum } from "../format.ts";
import { AskButton } from "../parts/actions.tsx";
import { Badge, Link } from "../parts/basics.tsx";
import { warningsOf } from "../parts/warnings.tsx";
import { type Tab, TABS, type TopicRoute, topicRoute } from "../route.ts";
import { useSession } from "../session.ts";
import type { TopicState } from "../snapshot.ts";
import { Failures } from "./failures/failures.tsx";
import { DEAD, RETRIES } from "./failures/kinds.ts";
import { Groups } from "./groups/groups.tsx";
import { Inspect } from "./inspect.tsx";
import { Messages } from "./messages.tsx";
import { produceQuestion } from "./produce.tsx";
import { hasRuns } from "./runs/parts.tsx";
import { Runs } from "./runs/runs.tsx";
import { Settings } from "./settings.tsx";
import { Versions } from "./versions.tsx";

const TITLES: Record<Tab, string> = {
  groups: "Groups",
  runs: "Runs",
  messages: "Messages",
  inspect: "Inspect",
  retries: RETRIES.title,
  dead: DEAD.title,
  versions: "Versions",
  settings: "Settings",
};

export function TopicView(
  { topic, route, now, unreachable }: { topic: TopicState; route: TopicRoute; now: number; unreachable: boolean },
): VNode {
  const { api, access } = useSession();
  const { name, firstId, lastId, rate, groups } = topic;
  const warnings = warningsOf(topic, false);
  const counts: Partial<Record<Tab, number>> = {
    retries: sum(groups, RETRIES.countOf),
    dead: sum(groups, DEAD.countOf),
  };
  return (
    <>
      <div class="row">
        <div class="grow">
          <h1>{name}</h1>
          <p class="muted">
            {lastId ? `Ids ${number(firstId!)} – ${number(lastId)}` : "The log is empty"}
            {` · ${bytes(topic.bytes)} on disk`}
            {rate ? ` · ${compact(rate)}\u00a0per\u00a0second` : ""}
          </p>
        </div>
        {access.scopes.includes("produce") && (
          <div class="buttons">
            <AskButton tone="primary" question={() => produceQuestion(api, topic)}>Produce</AskButton>
          </div>
        )}
      </div>
      {warnings.length > 0 && <ul class="notices" aria-label="Warnings">{warnings}</ul>}
      <nav class="tabs" aria-label="Topic">
        {TABS.filter((tab) => tab !== "runs" || tab === route.tab || hasRuns(topic)).map((tab) => (
          <Link key={tab} to={topicRoute(name, tab)} current={tab === route.tab}>
            {TITLES[tab]}{" "}
            {Boolean(counts[tab]) && <Badge tone={tab === "dead" ? "bad" : "warn"}>{compact(counts[tab]!)}</Badge>}
          </Link>
        ))}
      </nav>
      {route.tab === "groups" && <Groups topic={topic} now={now} />}
      {route.tab === "runs" && <Runs topic={name} now={now} />}
      {route.tab === "messages" && <Messages topic={topic} unreachable={unreachable} />}
      {route.tab === "inspect" && <Inspect topic={topic} />}
      {route.tab === "retries" && <Failures kind={RETRIES} topic={topic} route={route} now={now} />}
      {route.tab === "dead" && <Failures kind={DEAD} topic={topic} route={route} now={now} />}
      {route.tab === "versions" && <Versions topic={name} />}
      {route.tab === "settings" && <Settings name={name} />}
    </>
  );
}
