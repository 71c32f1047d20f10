/** A topic's messages, a page at a time, by due time, or live. */
import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { type LogMessage, query } from "../api.ts";
import { clip, localTime } from "../format.ts";
import { fromField, parseId, parseTime, toField } from "../input.ts";
import { type MessageFilter, useLiveTail } from "../live.ts";
import { Empty, Failure, Field, Link, Loaded } from "../parts/basics.tsx";
import { Filters } from "../parts/filters.tsx";
import { LogPages } from "../parts/log-pages.tsx";
import { MessageList, OpenElsewhere } from "../parts/message-list.tsx";
import type { Values } from "../question.ts";
import { topicRoute } from "../route.ts";
import { useParams, useSession } from "../session.ts";
import type { TopicState } from "../snapshot.ts";
import { EraseButton } from "./erase.tsx";
import { Pending } from "./pending.tsx";

/** `unreachable`: the last poll failed. A stream can stay open through an outage, and would not show it. */
export function Messages({ topic, unreachable }: { topic: TopicState; unreachable: boolean }): VNode {
  const { navigate, refresh } = useSession();
  const [{ from = "", key, name, version, tenant, live, pending }] = useParams();
  const filter = { key, name, version, tenant };
  const [fromId, fromTime] = [parseId(from), parseTime(from)];

  function search(values: Values, pressed: string | undefined): void {
    const start = values("from").trim();
    // Each of the two buttons turns the other off, as a position does both.
    const isOn = (button: string, was?: string): boolean => pressed ? pressed === button && !was : !!was && !start;
    const [follows, byDueTime] = [isOn("live", live), isOn("pending", pending)];
    navigate(topicRoute(topic.name, "messages", {
      from: follows || byDueTime ? undefined : parseId(start) ?? parseTime(start) ?? start,
      ...Object.fromEntries(Object.keys(filter).map((field) => [field, fromField(values(field))])),
      live: follows ? "true" : undefined,
      pending: byDueTime ? "true" : undefined,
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
          <button type="submit" name="pending" class="toggle" aria-pressed={Boolean(pending && !live)}>Pending</button>
          <button type="submit" name="live" class="live" aria-pressed={Boolean(live)}>Live</button>
        </div>
      </Filters>
      {(key || tenant) && (
        <div class="row">
          {tenant && <h2 class="grow subject">Tenant {clip(toField(tenant), 40)}</h2>}
          {key && <Link to={topicRoute(topic.name, "inspect", { key, history: "true" })}>History of this key</Link>}
          {tenant && <EraseButton topic={topic.name} field="tenant" value={tenant} />}
        </div>
      )}
      {live
        ? <Live key={query(filter)} topic={topic.name} filter={filter} unreachable={unreachable} />
        : pending
        ? <Pending key={query(filter)} topic={topic.name} filter={filter} />
        : from && !fromId && !fromTime
        ? <Failure error={new Error("From must be an id, or a time that exists, such as 2030-01-31 09:00.")} />
        : <LogPages key={query({ ...filter, from })} topic={topic} filter={filter} from={fromId ?? fromTime} />}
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
