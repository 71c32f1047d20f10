/** The delayed messages that are not due yet, by due time. */
import type { VNode } from "preact";
import { type LogMessage, path, query } from "../api.ts";
import type { MessageFilter } from "../live.ts";
import { Empty, Loaded } from "../parts/basics.tsx";
import { isFull, PAGE } from "../parts/log-pages.tsx";
import { MessageList, OpenElsewhere } from "../parts/message-list.tsx";
import { Pager } from "../parts/pager.tsx";
import { useParams, useQuery } from "../session.ts";

export function Pending({ topic, filter }: { topic: string; filter: MessageFilter }): VNode {
  const [{ page: after }] = useParams();
  const page = useQuery<LogMessage[]>(path`/topics/${topic}/pending` + query({ ...filter, after, limit: PAGE }), {
    again: "poll",
  });
  const none = `No ${after ? "later" : "pending"} message${query({ ...filter }) ? " matches" : "s"}`;
  return (
    <>
      {page.data && <OpenElsewhere topic={topic} listed={page.data} />}
      <Pager labels={["Sooner", "Later"]} next={page.data && isFull(page.data) ? page.data.at(-1)!.id : undefined}>
        Not due yet, soonest first
      </Pager>
      <Loaded query={page}>
        {(messages) =>
          messages.length > 0
            ? (
              <MessageList
                label="Pending messages"
                topic={topic}
                messages={messages}
                time={{ title: "Due", of: ({ deliverAt, createdAt }) => deliverAt ?? createdAt }}
              />
            )
            : <Empty title={none}>A message with a delay is pending until it falls due or is cancelled.</Empty>}
      </Loaded>
    </>
  );
}
