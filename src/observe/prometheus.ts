import { WAIT_REASONS } from "../groups/waiting.ts";
import type { GroupMetrics, MetricsSnapshot, StreamMetrics, TopicMetrics } from "./snapshot.ts";

type Sample = [labels: Record<string, string>, value: number];

export function toPrometheus({ topics, upkeep }: MetricsSnapshot): string {
  const perTopic = (value: (topic: TopicMetrics) => number): Sample[] =>
    topics.map((topic) => [{ topic: topic.name }, value(topic)]);
  const perGroup = (value: (group: GroupMetrics) => number): Sample[] =>
    topics.flatMap((topic) =>
      topic.groups.map((group): Sample => [{ topic: topic.name, group: group.name }, value(group)])
    );
  const perStream = (value: (stream: StreamMetrics) => number): Sample[] =>
    topics.flatMap(({ name, streams = [] }) =>
      streams.map((stream): Sample => [{ topic: name, stream: stream.name }, value(stream)])
    );
  const waiting = WAIT_REASONS.flatMap((reason) =>
    perGroup((group) => Number(group.waitingFor.includes(reason)))
      .map(([labels, value]): Sample => [{ ...labels, reason }, value])
  );
  return [
    family("topic_size_bytes", "Size on disk of the topic's tables and indexes.", perTopic((topic) => topic.bytes)),
    family("topic_partitions", "Partitions of the topic's log.", perTopic((topic) => topic.partitions)),
    family(
      "group_lag",
      "What is due: ids not yet reached, and messages leased or waiting.",
      perGroup((group) => group.lag),
    ),
    family(
      "group_oldest_unsettled_age_seconds",
      "Age of the oldest message that the group has yet to settle.",
      perGroup((group) => group.oldestUnsettledAge / 1000),
    ),
    family("group_retrying", "Messages that have failed and will run again.", perGroup((group) => group.retrying)),
    family("group_delayed", "Delayed messages that are not due yet.", perGroup((group) => group.delayed)),
    family("group_dead_letters", "Messages that the group has given up on.", perGroup((group) => group.dead)),
    family(
      "group_cancelled",
      "Messages in the log that were cancelled for the group.",
      perGroup((group) => group.cancelled),
    ),
    family("group_skipped_total", "Rows that the group passed without receiving.", perGroup((group) => group.skipped)),
    family("group_expired_total", "Messages that expired before they ran.", perGroup((group) => group.expired)),
    family("group_paused", "1 while the group is paused.", perGroup((group) => Number(group.paused))),
    family("group_waiting", "1 while the group's messages wait for this reason.", waiting),
    family("group_limited_tenants", "Tenants that wait at a limit.", perGroup((group) => group.limitedTenants)),
    family("group_held_keys", "Keys that dead letters hold.", perGroup((group) => group.heldKeys)),
    family("group_in_flight", "Messages in the group's leases.", perGroup((group) => group.inFlight)),
    family("group_consumers", "The group's running consumers.", perGroup((group) => group.consumers)),
    family("stream_lag", "Messages that the topic has yet to receive.", perStream((stream) => stream.lag)),
    family(
      "stream_position_age_seconds",
      "Time since a receiver recorded its position and its lag.",
      perStream((stream) => stream.age / 1000),
    ),
    family(
      "upkeep_last_run_age_seconds",
      "Time since any process ran upkeep.",
      upkeep ? [[{}, (upkeep.lastRunAge ?? Infinity) / 1000]] : [],
    ),
    family("upkeep_failing_chores", "Chores whose last pass failed.", upkeep ? [[{}, upkeep.failing]] : []),
  ].join("");
}

function family(suffix: string, help: string, samples: Sample[]): string {
  if (samples.length === 0) return "";
  const name = `pgtopic_${suffix}`;
  const lines = samples.map(([labels, value]) => {
    // Names hold no control characters, so these two are all that a label's value needs escaped.
    const pairs = Object.entries(labels).map(([label, text]) => `${label}="${text.replace(/["\\]/g, "\\$&")}"`);
    return `${name}${pairs.length > 0 ? `{${pairs.join(",")}}` : ""} ${value === Infinity ? "+Inf" : value}\n`;
  });
  return `# HELP ${name} ${help}\n# TYPE ${name} ${name.endsWith("_total") ? "counter" : "gauge"}\n${lines.join("")}`;
}
