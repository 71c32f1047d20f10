/** A topic's messages, a page at a time or live. */
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { type LogMessage, path, query } from "../api.ts";
import { type MessageFilter, useLiveTail } from "../live.ts";
import { valuesOf } from "../parts/actions.tsx";
import { Empty, Failure, Field, Loaded } from "../parts/basics.tsx";
import { MessageHead, MessageRow } from "../parts/message-row.tsx";
import { Pager } from "../parts/pager.tsx";
import { useQuery } from "../session.ts";
import type { TopicState } from "../snapshot.ts";

const PAGE = 50;

export function Messages({ topic, from: linkedFrom }: { topic: TopicState; from?: string }): VNode {
  const [filter, setFilter] = useState<MessageFilter>({});
  const [from, setFrom] = useState(linkedFrom ?? "");
  const [live, setLive] = useState(false);
  const [searches, setSearches] = useState(0);

  const position = toPosition(from.trim());

  function search(event: SubmitEvent): void {
    const values = valuesOf(event);
    setFilter({ key: values("key"), version: values("version") });
    setFrom(values("from"));
    setSearches(searches + 1);
    if (values("from")) setLive(false);
  }

  return (
    <>
      <form class="filters" onSubmit={search}>
        <Field label="From">
          <input name="from" defaultValue={linkedFrom} placeholder="id, or local time" autocomplete="off" />
        </Field>
        <Field label="Key">
          <input name="key" autocomplete="off" />
        </Field>
        <Field label="Version">
          <input name="version" type="number" min={1} />
        </Field>
        <button type="submit">Show</button>
        <div class="buttons">
          <button type="button" class="live" aria-pressed={live} onClick={() => setLive(!live)}>Live</button>
        </div>
      </form>
      {live
        ? <Live key={searches} topic={topic.name} filter={filter} />
        : position === null
        ? <Failure error={new Error("From must be an id, or a time such as 2030-01-31 09:00.")} />
        : <Pages key={searches} topic={topic} filter={filter} from={position} />}
    </>
  );
}

/** Ids and times are taken as the dashboard shows them. It gives `null` for text that is neither. */
function toPosition(text: string): string | null {
  if (/^[\d,]*$/.test(text)) return text.replaceAll(",", "");
  if (!/^\d{4}-\d\d-\d\d/.test(text)) return null;
  // A bare date would be read as UTC.
  return new Date(text.length === 10 ? `${text}T00:00` : text.replace(" ", "T")).toJSON();
}

/** Backwards from the end of the log, or forwards from a position. Pages go by id, so the millionth is as quick. */
function Pages({ topic, filter, from }: { topic: TopicState; filter: MessageFilter; from: string }): VNode {
  const [starts, setStarts] = useState<number[]>([]);
  const reverse = from === "";
  const page = useQuery<LogMessage[]>(
    path`/topics/${topic.name}/messages` +
      query({ ...filter, from: starts.at(-1) ?? from, reverse: String(reverse), limit: PAGE }),
  );
  const last = page.data?.at(-1)?.id;
  // A page of large messages can be short without being the last.
  const more = last !== undefined &&
    (filter.key || filter.version
      ? page.data!.length === PAGE
      : reverse
      ? last > topic.firstId!
      : last < topic.lastId!);
  return (
    <>
      <Pager
        labels={reverse ? ["Newer", "Older"] : ["Older", "Newer"]}
        onBack={starts.length > 0 ? () => setStarts(starts.slice(0, -1)) : undefined}
        onNext={more ? () => setStarts([...starts, last + (reverse ? -1 : 1)]) : undefined}
      >
        {reverse ? "Newest first" : "Oldest first"}
      </Pager>
      <Loaded query={page}>
        {(messages) => messages.length > 0 ? <MessageList messages={messages} /> : <Empty title="No messages here" />}
      </Loaded>
    </>
  );
}

/** The list holds still while a message in it is open, which would otherwise slide away as it is read. */
function Live({ topic, filter }: { topic: string; filter: MessageFilter }): VNode {
  const tail = useLiveTail(topic, filter);
  const area = useRef<HTMLDivElement>(null);
  const [held, setHeld] = useState<LogMessage[]>();
  const toggled = (): void => setHeld(area.current!.querySelector("[open]") ? held ?? tail.data?.messages : undefined);
  return (
    <div class="stack" ref={area}>
      <p class="muted status">
        {held
          ? "Held while a message is open"
          : tail.data?.sampled
          ? "Following the log. It grows too fast to show every message, so these are the newest."
          : "Following the log"}
      </p>
      <Loaded query={tail}>
        {({ messages }) =>
          (held ?? messages).length > 0
            ? <MessageList messages={held ?? messages} onToggle={toggled} />
            : <Empty title="Waiting for a message" />}
      </Loaded>
    </div>
  );
}

function MessageList({ messages, onToggle }: { messages: LogMessage[]; onToggle?(): void }): VNode {
  return (
    <div class="card messages">
      <MessageHead time="Produced" line="Payload" />
      <ul aria-label="Messages">
        {messages.map((message) => (
          <li key={message.id}>
            <MessageRow message={message} time={message.createdAt} onToggle={onToggle} />
          </li>
        ))}
      </ul>
    </div>
  );
}
