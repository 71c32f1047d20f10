/** Which view is shown, and its form as a link. */

export const TABS = ["groups", "messages", "dead", "versions", "settings"] as const;
export type Tab = typeof TABS[number];

export interface TopicRoute {
  view: "topic";
  topic: string;
  tab: Tab;
  /** The group of the dead letters, or the id that the messages start from. */
  detail?: string;
}

export type Route = { view: "topics" | "schedules" | "workers" } | TopicRoute;

export function topicRoute(topic: string, tab: Tab = "groups", detail?: string | number): TopicRoute {
  return { view: "topic", topic, tab, detail: detail?.toString() };
}

export function toHash(route: Route): string {
  const parts = route.view === "topic" ? ["topics", route.topic, route.tab, route.detail] : [route.view];
  return `#/${parts.filter((part) => part !== undefined).map(encodeURIComponent).join("/")}`;
}

/** Anything that names no view leads to the list of topics. */
export function fromHash(hash: string): Route {
  try {
    const [, view, topic, tab, detail] = hash.split("/").map(decodeURIComponent);
    if (view === "schedules" || view === "workers") return { view };
    if (view === "topics" && topic) return topicRoute(topic, TABS.find((known) => known === tab), detail || undefined);
  } catch {
    // A link that was cut in the middle of an escape.
  }
  return { view: "topics" };
}
