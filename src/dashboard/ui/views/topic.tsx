/** One topic: its heading, its warnings, and the tab that is open. */
import type { VNode } from "preact";
import { bytes, compact, number, sum } from "../format.ts";
import { AskButton } from "../parts/actions.tsx";
import { Badge, Link } from "../parts/basics.tsx";
import { warningsOf } from "../parts/warnings.tsx";
import { type Tab, TABS, type TopicRoute, topicRoute } from "../route.ts";
import { useSession } from "../session.ts";
import type { TopicState } from "../snapshot.ts";
import { DeadLetters } from "./dead-letters.tsx";
import { Groups } from "./groups.tsx";
import { Messages } from "./messages.tsx";
import { produceQuestion } from "./produce.tsx";
import { Settings } from "./settings.tsx";
import { Versions } from "./versions.tsx";

const TITLES: Record<Tab, string> = {
  groups: "Groups",
  messages: "Messages",
  dead: "Dead letters",
  versions: "Versions",
  settings: "Settings",
};

export function TopicView({ topic, route, now }: { topic: TopicState; route: TopicRoute; now: number }): VNode {
  const { api, access } = useSession();
  const { name, firstId, lastId, rate, groups, warnings } = topic;
  const dead = sum(groups, (group) => group.dead);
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
      {warnings.length > 0 && <ul class="notices" aria-label="Warnings">{warningsOf(topic, false)}</ul>}
      <nav class="tabs" aria-label="Topic">
        {TABS.map((tab) => (
          <Link key={tab} to={topicRoute(name, tab)} current={tab === route.tab}>
            {TITLES[tab]} {tab === "dead" && dead > 0 && <Badge tone="bad">{compact(dead)}</Badge>}
          </Link>
        ))}
      </nav>
      {route.tab === "groups" && <Groups topic={topic} />}
      {route.tab === "messages" && <Messages key={route.detail} topic={topic} from={route.detail} />}
      {route.tab === "dead" && <DeadLetters topic={topic} chosen={route.detail} now={now} />}
      {route.tab === "versions" && <Versions topic={name} />}
      {route.tab === "settings" && <Settings topic={topic} />}
    </>
  );
}
