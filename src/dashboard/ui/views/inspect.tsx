/** From an id or a key to each message of it, and where it stands with every group. */
import type { VNode } from "preact";
import { fromField, parseId, toField } from "../input.ts";
import { Empty, Field, Loaded } from "../parts/basics.tsx";
import { Filters } from "../parts/filters.tsx";
import { MessageList, useInspected } from "../parts/message-list.tsx";
import { STATES_LINE } from "../parts/story.tsx";
import { type Params, topicRoute } from "../route.ts";
import { useParams, useSession } from "../session.ts";
import type { TopicState } from "../snapshot.ts";
import { KeyView } from "./key.tsx";

export function Inspect({ topic }: { topic: TopicState }): VNode {
  const { navigate, refresh } = useSession();
  const [{ id, key, history }] = useParams();

  function find(params: Params): void {
    navigate(topicRoute(topic.name, "inspect", params));
    refresh();
  }

  return (
    <>
      <div class="row">
        <Filters
          shown={{ id: id ?? "" }}
          onSubmit={(values) => find({ id: parseId(values("id"))!, open: parseId(values("id"))! })}
        >
          <Field label="Id">
            <input name="id" inputmode="numeric" pattern="\s*\d[\d,]*\s*" autocomplete="off" required />
          </Field>
          <button type="submit">Find id</button>
        </Filters>
        <Filters shown={{ key: toField(key) }} onSubmit={(values) => find({ key: fromField(values("key")), history })}>
          <Field label="Key">
            <input name="key" autocomplete="off" required />
          </Field>
          <button type="submit">Find key</button>
        </Filters>
      </div>
      {id
        ? <ById topic={topic.name} id={id} />
        : key
        ? <KeyView key={key} topic={topic} name={key} />
        : (
          <Empty title="What happened to a message?">
            Give its id, or a key to see its history or erase it. Finding a key reads the log from its end.
          </Empty>
        )}
    </>
  );
}

function ById({ topic, id }: { topic: string; id: string }): VNode {
  return (
    <Loaded query={useInspected(topic, id)} waiting="Searching…">
      {(messages) =>
        messages.length > 0
          ? <MessageList label="Messages" topic={topic} messages={messages} line={STATES_LINE} />
          : (
            <Empty title="No such message">
              It was never committed to this topic, or retention or an erasure has removed it.
            </Empty>
          )}
    </Loaded>
  );
}
