/** The state of the topics in view and their groups, polled, with what has been seen of it so far. */
import { useRef } from "preact/hooks";
import type { GroupMetrics, HealthWarning, MetricsSnapshot, TopicMetrics } from "../../../mod.ts";
import { type Api, ApiError, path, type Wire } from "./api.ts";
import { sum } from "./format.ts";
import { withPageHint } from "./hints.ts";
import { type Query, useQuery, useSession } from "./session.ts";
import { ratePerSecond, type Sample, withSample } from "./trend.ts";

export interface GroupState extends GroupMetrics {
  lags: Sample[];
}

export interface TopicState extends TopicMetrics {
  groups: GroupState[];
  /** The sum of its groups' lag. */
  lags: Sample[];
  lastIds: Sample[];
  /** Ids drawn in a second. */
  rate: number | undefined;
  warnings: HealthWarning[];
}

export interface Snapshot {
  /** The database's time, in milliseconds. */
  now: number;
  topics: TopicState[];
}

/** Warnings cost several queries a topic, so a poll renews only the few that are oldest. */
const WARNINGS_PER_POLL = 6;
const WARNINGS_FRESH_MS = 10_000;

/** Only the list of topics measures them all. A topic's page measures that one, and other views only need the time. */
export function useSnapshot(): Query<Snapshot> {
  const { route, access } = useSession();
  const { current: seen } = useRef(new Map<string, TopicState>());
  // No topic has an empty name. A caller with a list of topics may not ask for others, and gets those.
  const wanted = route.view === "topic" ? route.topic : route.view === "topics" ? undefined : "";
  const only = wanted !== undefined && (access.topics?.includes(wanted) ?? true) ? wanted : undefined;
  const metricsPath = `/metrics?format=json${only === undefined ? "" : path`&topic=${only}`}`;
  const { data, error } = useQuery(metricsPath, {
    again: "poll",
    async load(api, signal): Promise<Snapshot> {
      const metrics = await api.get<Wire<MetricsSnapshot>>(metricsPath, signal);
      const now = Date.parse(metrics.now);
      const topics = metrics.topics.map((topic) => advance(seen.get(topic.name), topic, now));
      if (only === undefined) seen.clear();
      else seen.delete(only);
      for (const topic of topics) seen.set(topic.name, topic);
      return { now, topics };
    },
  });
  const warnings = useWarnings(data?.topics.map(({ name }) => name) ?? [], only);
  const topics = data?.topics.map((topic) => ({ ...topic, warnings: warnings.data?.get(topic.name)?.found ?? [] }));
  return { data: data && { ...data, topics: topics! }, error: error ?? warnings.error };
}

/** For a dry run, which cannot go by the last poll. */
export async function measureNow(
  api: Api,
  topic: string,
  signal?: AbortSignal,
): Promise<{ now: number; lastId: number }> {
  const { now, topics } = await api.get<Wire<MetricsSnapshot>>(path`/metrics?format=json&topic=${topic}`, signal);
  return { now: Date.parse(now), lastId: topics[0]?.lastId ?? 0 };
}

function advance(old: TopicState | undefined, topic: TopicMetrics, now: number): TopicState {
  const add = (series: Sample[] = [], value: number): Sample[] => withSample(series, { at: now, value });
  // An empty log does not show how many ids it has used, and one that was made anew starts again.
  const continues = topic.lastId !== null && topic.lastId >= (old?.lastId ?? Infinity);
  const lastIds = add(continues || topic.lastId === old?.lastId ? old?.lastIds : [], topic.lastId ?? 0);
  return {
    ...topic,
    groups: topic.groups.map((group) => ({
      ...group,
      lags: add(old?.groups.find(({ name }) => name === group.name)?.lags, group.lag),
    })),
    lags: add(old?.lags, sum(topic.groups, ({ lag }) => lag)),
    lastIds,
    rate: ratePerSecond(lastIds),
    warnings: [],
  };
}

type Warnings = Map<string, { at: number; found: HealthWarning[] }>;

function useWarnings(names: string[], openTopic: string | undefined): Query<Warnings> {
  const { current: known } = useRef<Warnings>(new Map());
  return useQuery("warnings", {
    again: "poll",
    stamp: JSON.stringify([openTopic, names]),
    async load(api, signal) {
      const checkedAt = (name: string): number => name === openTopic ? -1 : known.get(name)?.at ?? 0;
      const due = names.filter((name) => checkedAt(name) < Date.now() - WARNINGS_FRESH_MS)
        .sort((a, b) => checkedAt(a) - checkedAt(b));
      for (const name of due.slice(0, WARNINGS_PER_POLL)) {
        const found = await api.get<HealthWarning[]>(path`/topics/${name}/warnings`, signal).catch((error) => {
          // It has been renamed or destroyed since it was listed.
          if (error instanceof ApiError && error.status === 404) return [];
          // To the back of the queue, so that a topic which keeps failing does not hold the others up.
          if (!signal.aborted) known.set(name, { at: Date.now(), found: known.get(name)?.found ?? [] });
          throw error;
        });
        // Dead letters are shown from the metrics, which are fresher.
        known.set(name, {
          at: Date.now(),
          found: found.filter(({ code }) => code !== "DEAD_LETTERS").map(withPageHint),
        });
      }
      return known;
    },
  });
}
