/** One key: where each of its messages stands, or its history from the start. */
import type { VNode } from "preact";
import { path, query } from "../api.ts";
import { clip } from "../format.ts";
import { toField } from "../input.ts";
import { inspect, type Inspected } from "../inspected.ts";
import { Empty, Link, Loaded } from "../parts/basics.tsx";
import { isFull, LogPages } from "../parts/log-pages.tsx";
import { MessageList, OpenElsewhere } from "../parts/message-list.tsx";
import { Pager } from "../parts/pager.tsx";
import { STATES_LINE } from "../parts/story.tsx";
import { topicRoute } from "../route.ts";
import { useParams, useQuery } from "../session.ts";
import type { TopicState } from "../snapshot.ts";
import { EraseButton } from "./erase.tsx";

const PAGE = 20;

export function KeyView({ topic, name: key }: { topic: TopicState; name: string }): VNode {
  const [{ history }] = useParams();
  return (
    <>
      <div class="row">
        <h2 class="grow subject">Key {clip(toField(key), 40)}</h2>
        <EraseButton topic={topic.name} field="key" value={key} />
      </div>
      <nav class="tabs" aria-label="Key">
        <Link to={topicRoute(topic.name, "inspect", { key })} current={!history}>Deliveries</Link>
        <Link to={topicRoute(topic.name, "inspect", { key, history: "true" })} current={Boolean(history)}>History</Link>
      </nav>
      {history ? <LogPages topic={topic} filter={{ key }} from="1" /> : <Deliveries topic={topic.name} name={key} />}
    </>
  );
}

/** The search may read the whole log, so it runs once, and what it has found is polled by id. */
function Deliveries({ topic, name: key }: { topic: string; name: string }): VNode {
  const [{ page }] = useParams();
  const found = useQuery<Inspected[]>(path`/topics/${topic}/inspect` + query({ key, before: page, limit: PAGE }));
  const ids = found.data?.map(({ id }) => id);
  const polled = useQuery(`inspect ${ids}`, {
    again: "poll",
    load: async (api, signal) => ids && await inspect(api, topic, ids, signal),
  });
  const data = polled.data ?? found.data;
  return (
    <>
      {data && <OpenElsewhere topic={topic} listed={data} />}
      <Pager labels={["Newer", "Older"]} next={found.data && isFull(found.data, PAGE) ? ids!.at(-1) : undefined}>
        Newest first
      </Pager>
      <Loaded query={{ data, error: found.error ?? polled.error }} waiting="Searching…">
        {(messages) =>
          messages.length > 0
            ? <MessageList label="Messages" topic={topic} messages={messages} line={STATES_LINE} />
            : (
              <Empty title={page ? "No older message" : "No message has this key"}>
                There never was one, or retention or an erasure has removed it.
              </Empty>
            )}
      </Loaded>
    </>
  );
}
