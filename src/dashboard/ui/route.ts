/** Which view is shown, and its form as a link. */
import { query } from "./api.ts";

export const TABS = ["groups", "runs", "messages", "inspect", "retries", "dead", "versions", "settings"] as const;
export type Tab = typeof TABS[number];

/** A view's filters, its page and its open message. Times are in UTC, so that a link means the same in any zone. */
export type Params = Record<string, string | undefined>;

export interface TopicRoute {
  view: "topic";
  topic: string;
  tab: Tab;
  /** Whose retries or dead letters are shown. */
  group?: string;
  params: Params;
}

export type Route = { view: "topics" | "schedules" | "workers"; params?: Params } | TopicRoute;

export function topicRoute(topic: string, tab: Tab = "groups", params: Params = {}, group?: string): TopicRoute {
  return { view: "topic", topic, tab, group, params };
}

export function toHash(route: Route, under = "#"): string {
  const parts = route.view === "topic" ? ["topics", route.topic, route.tab, route.group] : [route.view];
  return `${under}/${parts.filter((part) => part !== undefined).map(encodeURIComponent).join("/")}${
    query(route.params ?? {})
  }`;
}

/** Anything that names no view leads to the list of topics. */
export function fromHash(hash: string): Route {
  try {
    const [path, ...search] = hash.split("?");
    const params = Object.fromEntries([...new URLSearchParams(search.join("?"))].filter(([, value]) => value !== ""));
    const [, view, topic, name, detail] = path!.split("/").map(decodeURIComponent);
    if (view === "schedules" || view === "workers") return { view };
    if (view !== "topics") return { view: "topics" };
    if (!topic) return { view, params };
    const tab = TABS.find((known) => known === name);
    return topicRoute(topic, tab, params, detail || undefined);
  } catch {
    // A link that was cut in the middle of an escape.
    return { view: "topics" };
  }
}
