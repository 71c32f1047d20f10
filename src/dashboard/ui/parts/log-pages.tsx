/** A topic's log, a page at a time. */
import type { VNode } from "preact";
import { type LogMessage, path, query } from "../api.ts";
import type { MessageFilter } from "../live.ts";
import { useParams, useQuery } from "../session.ts";
import type { TopicState } from "../snapshot.ts";
import { Empty, Loaded } from "./basics.tsx";
import { MessageList, OpenElsewhere } from "./message-list.tsx";
import { Pager } from "./pager.tsx";

export const PAGE = 50;

/** A page of large messages can be short without being the last. */
export function isFull(messages: LogMessage[], limit: number = PAGE): boolean {
  return messages.length === limit || JSON.stringify(messages).length > 1_000_000;
}

/** Backwards from the end of the log, or forwards from a position. Pages go by id, so the millionth is as quick. */
export function LogPages({ topic, filter, from }: { topic: TopicState; filter: MessageFilter; from?: string }): VNode {
  const [params] = useParams();
  const reverse = from === undefined;
  const page = useQuery<LogMessage[]>(
    path`/topics/${topic.name}/messages` +
      query({ ...filter, from: params.page ?? from, reverse: String(reverse), limit: PAGE }),
  );
  const last = page.data?.at(-1)?.id;
  const filtered = query({ ...filter }) !== "";
  const more = last !== undefined &&
    (filtered ? isFull(page.data!) : reverse ? last > topic.firstId! : last < topic.lastId!);
  return (
    <>
      {page.data && <OpenElsewhere topic={topic.name} listed={page.data} />}
      <Pager
        labels={reverse ? ["Newer", "Older"] : ["Older", "Newer"]}
        next={more ? last + (reverse ? -1 : 1) : undefined}
      >
        {reverse ? "Newest first" : "Oldest first"}
      </Pager>
      <Loaded query={page}>
        {(messages) =>
          messages.length > 0
            ? <MessageList label="Messages" topic={topic.name} messages={messages} />
            : <Empty title={filtered ? "No message matches" : "No messages here"} />}
      </Loaded>
    </>
  );
}
