/** A topic's messages, a page at a time or live. */
import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { type LogMessage, path, query } from "../api.ts";
import { localTime } from "../format.ts";
import { fromField, parseId, parseTime, toField } from "../input.ts";
import { type MessageFilter, useLiveTail } from "../live.ts";
import { Empty, Failure, Field, Loaded } from "../parts/basics.tsx";
import { Filters } from "../parts/filters.tsx";
import { MessageList, OpenElsewhere } from "../parts/message-list.tsx";
import { Pager } from "../parts/pager.tsx";
import type { Values } from "../question.ts";
import { topicRoute } from "../route.ts";
import { useParams, useQuery, useSession } from "../session.ts";
import type { TopicState } from "../snapshot.ts";

const PAGE = 50;

/** `unreachable`: the last poll failed. A stream can stay open through an outage, and would not show it. */
export function Messages({ topic, unreachable }: { topic: TopicState; unreachable: boolean }): VNode {
  const { navigate, refresh } = useSession();
  const [{ from = "", key, name, version, tenant, live }] = useParams();
  const filter = { key, name, version, tenant };
  const [fromId, fromTime] = [parseId(from), parseTime(from)];

  function search(values: Values, pressed: string | undefined): void {
    const start = values("from").trim();
    const follows = pressed === "live" ? !live : live && !start;
    navigate(topicRoute(topic.name, "messages", {
      from: follows ? undefined : parseId(start) ?? parseTime(start) ?? start,
      ...Object.fromEntries(Object.keys(filter).map((field) => [field, fromField(values(field))])),
      live: follows ? "true" : undefined,
    }));
    refresh();
  }

  const shown = { key: toField(key), name: toField(name), version: version ?? "", tenant: toField(tenant) };
  return (
    <>
      <Filters shown={{ ...shown, from: fromTime ? localTime(fromTime) : from }} onSubmit={search}>
        <Field label="From">
          <input name="from" placeholder="id, or local time" autocomplete="off" />
        </Field>
        <Field label="Key">
          <input name="key" autocomplete="off" />
        </Field>
        <Field label="Name">
          <input name="name" autocomplete="off" />
        </Field>
        <Field label="Version">
          <input name="version" type="number" min={1} />
        </Field>
        <Field label="Tenant">
          <input name="tenant" autocomplete="off" />
        </Field>
        <button type="submit">Show</button>
        <div class="buttons">
          <button type="submit" name="live" class="live" aria-pressed={Boolean(live)}>Live</button>
        </div>
      </Filters>
      {live
        ? <Live key={query(filter)} topic={topic.name} filter={filter} unreachable={unreachable} />
        : from && !fromId && !fromTime
        ? <Failure error={new Error("From must be an id, or a time such as 2030-01-31 09:00.")} />
        : <Pages key={query({ ...filter, from })} topic={topic} filter={filter} from={fromId ?? fromTime} />}
    </>
  );
}

/** Backwards from the end of the log, or forwards from a position. Pages go by id, so the millionth is as quick. */
function Pages({ topic, filter, from }: { topic: TopicState; filter: MessageFilter; from?: string }): VNode {
  const [params] = useParams();
  const reverse = from === undefined;
  const page = useQuery<LogMessage[]>(
    path`/topics/${topic.name}/messages` +
      query({ ...filter, from: params.page ?? from, reverse: String(reverse), limit: PAGE }),
  );
  const last = page.data?.at(-1)?.id;
  const filtered = query({ ...filter }) !== "";
  // A page of large messages can be short without being the last.
  const isFull = (): boolean => page.data!.length === PAGE || JSON.stringify(page.data).length > 1_000_000;
  const more = last !== undefined &&
    (filtered ? isFull() : reverse ? last > topic.firstId! : last < topic.lastId!);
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

/** The list holds still while a message in it is open, which would otherwise slide away as it is read. */
function Live({ topic, filter, unreachable }: { topic: string; filter: MessageFilter; unreachable: boolean }): VNode {
  const tail = useLiveTail(topic, filter);
  const [{ open }] = useParams();
  const shown = useRef<LogMessage[] | undefined>(undefined);
  if (!open || !shown.current) shown.current = tail.data?.messages;
  const status = tail.error || unreachable
    ? "Not following the log: the server or its database cannot be reached. The dashboard keeps trying."
    : open
    ? "Held while a message is open"
    : tail.data?.sampled
    ? "Following the log. It grows too fast to show every message, so these are the newest."
    : tail.data
    ? "Following the log"
    : "Connecting…";
  return (
    <>
      {shown.current && <OpenElsewhere topic={topic} listed={shown.current} />}
      <p class="muted status" role="status">{status}</p>
      <Loaded query={{ data: shown.current, error: unreachable ? undefined : tail.error }}>
        {(messages) =>
          messages.length > 0
            ? <MessageList label="Messages" topic={topic} messages={messages} />
            : <Empty title="Waiting for a message" />}
      </Loaded>
    </>
  );
}
