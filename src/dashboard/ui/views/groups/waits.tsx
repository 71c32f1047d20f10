/** Why a group waits, in words, and which way its lag is going. */
import type { ComponentChildren, VNode } from "preact";
import type { WaitingTenant } from "../../../../../mod.ts";
import { path, type Wire } from "../../api.ts";
import { count, number, roughly } from "../../format.ts";
import { Badge, Link, Relative, type Tone } from "../../parts/basics.tsx";
import { topicRoute } from "../../route.ts";
import { useQuery } from "../../session.ts";
import type { GroupState, TopicState } from "../../snapshot.ts";
import { lagTrend } from "../../trend.ts";
import { describeLimits } from "./limits.tsx";

/** A group that keeps up still has a lag of a second or so of traffic, whose ups and downs are no trend. */
const TREND_AFTER_MS = 10_000;
/** These are worded here from the metrics, which are fresher. */
const FROM_METRICS = ["LIMIT_REACHED", "BREAKER_OPEN", "KEYS_HELD"];
const SHOWN_TENANTS = 5;

export function Outlook({ group }: { group: GroupState }): VNode | null {
  const { paused, lag, lags, oldestUnsettledAge } = group;
  if (paused) return <Badge tone="warn">paused</Badge>;
  if (lag === 0) return <Badge tone="good">caught up</Badge>;
  const rate = lagTrend(lags);
  if (!rate || oldestUnsettledAge < TREND_AFTER_MS) return null;
  return rate > 0
    ? <Badge tone="warn">falling behind</Badge>
    : <Badge tone="info">catching up, about {roughly(Math.max(1000, 1000 * lag / -rate))} to go</Badge>;
}

export function Waits({ topic, group }: { topic: TopicState; group: GroupState }): VNode | null {
  const { name, paused, waitingFor, limits, limitedTenants, heldKeys, consumers, lag, lags } = group;
  const lines: VNode[] = [];
  const say = (tone: Tone, what: string, more?: ComponentChildren): number =>
    lines.push(
      <li key={lines.length} data-tone={tone}>
        {what} <span class="muted">{more}</span>
      </li>,
    );
  const failures = (tab: "retries" | "dead", text: string): VNode => (
    <Link to={topicRoute(topic.name, tab, {}, name)}>{text}</Link>
  );

  if (paused) say("warn", "It is paused, and gets no message until it is resumed.");
  for (const reason of ["rate", "inFlight"] as const) {
    if (waitingFor.includes(reason)) {
      say("info", `It waits for its limit of ${describeLimits({ [reason]: limits[reason] })}.`);
    }
  }
  if (waitingFor.includes("tenant")) {
    const wait = limitedTenants === 1 ? "waits" : "wait";
    say(
      "info",
      `${count(limitedTenants, "tenant")} ${wait} for the limit of ${describeLimits(limits.tenant ?? {})} each.`,
    );
  }
  if (waitingFor.includes("breaker")) {
    say(
      "bad",
      "A consumer's breaker is open, because its handler kept failing. It closes when a probe succeeds.",
      failures("retries", "See the errors"),
    );
  }
  if (waitingFor.includes("heldKey")) {
    say(
      "bad",
      `Dead letters hold ${count(heldKeys, "key")}, whose later messages wait.`,
      failures("dead", "Redrive or discard them"),
    );
  }
  if (group.retrying > 0) {
    say("warn", `${count(group.retrying, "message")} failed, and will be retried.`, failures("retries", "See why"));
  }
  // Callers of drain and pull are not counted, so a group that gains ground has some all the same.
  if (!paused && consumers === 0 && lag > 0 && group.inFlight === 0 && (lagTrend(lags) ?? 0) >= 0) {
    say("warn", "No consumer is running.", "One that only fetches now and then, such as a cron job, is not counted.");
  }
  for (const { code, group, message, hint } of topic.warnings) {
    if (group === name && !FROM_METRICS.includes(code)) say("warn", `${message}.`, hint);
  }
  return lines.length > 0 ? <ul class="waits" aria-label={`Why ${name} waits`}>{lines}</ul> : null;
}

export function Tenants({ topic, group, now }: { topic: string; group: string; now: number }): VNode | null {
  const tenantsPath = `${path`/topics/${topic}/groups/${group}/tenants`}?limit=${SHOWN_TENANTS}`;
  const { data = [] } = useQuery<Wire<WaitingTenant>[]>(tenantsPath, { again: "poll" });
  if (data.length === 0) return null;
  return (
    <section class="tenants" aria-label="Tenants that wait most">
      <h3>Tenants that wait most</h3>
      <ol>
        {data.map(({ tenant, waiting, oldestId, since }) => (
          <li key={tenant}>
            <Link to={topicRoute(topic, "messages", { tenant, from: String(oldestId) })}>{tenant}</Link>
            <small>
              {number(waiting)} waiting, oldest <Relative at={since} now={now} />
            </small>
          </li>
        ))}
      </ol>
    </section>
  );
}
