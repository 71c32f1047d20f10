/** Messages, a line each. The one in the link's `open` shows all of itself, and where it stands with every group. */
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { exactPayload, stringifyExact } from "../../../util/json-digits.ts";
import { type LogMessage, path, query } from "../api.ts";
import { clip, number } from "../format.ts";
import { keepInView } from "../in-view.ts";
import { toField } from "../input.ts";
import { inspect, type Inspected, isInspected } from "../inspected.ts";
import { topicRoute } from "../route.ts";
import { type Query, useParams, useQuery } from "../session.ts";
import { Badge, Fact, Link, Loaded, Time, Version } from "./basics.tsx";
import { STATES_LINE, Story } from "./story.tsx";
import { Text } from "./text.tsx";

interface Layout<Message> {
  topic: string;
  /** Default: when it was produced. */
  time?: { title: string; of(message: Message): string };
  /** Default: the start of the payload. */
  line?: { title: string; of(message: Message): ComponentChildren };
  /** Comes first in an open message. */
  more?(message: Message): ComponentChildren;
  /** Whether `line` and `more` still hold for an open message. If not, its states stand in until the list catches up. */
  isCurrent?(message: Message, inspected: Inspected): boolean;
}

export interface Ticks {
  ids: number[];
  set(id: number, on: boolean): void;
}

export function MessageList<Message extends LogMessage>(
  { label, messages, ticks, ...layout }: Layout<Message> & { label: string; messages: Message[]; ticks?: Ticks },
): VNode {
  return (
    <div class="card messages">
      <div class={ticks && "selectable"}>
        {ticks && <span />}
        <div class="message-head" aria-hidden="true">
          <span class="id">Id</span>
          <span>{layout.time?.title ?? "Produced"}</span>
          <span>Type</span>
          <span>Key</span>
          <span>{layout.line?.title ?? "Payload"}</span>
        </div>
      </div>
      <ul aria-label={label}>
        {messages.map((message) => (
          <li key={message.id} class={ticks && "selectable"}>
            {ticks && (
              <input
                type="checkbox"
                aria-label={`Select message ${message.id}`}
                checked={ticks.ids.includes(message.id)}
                onChange={(event) => ticks.set(message.id, event.currentTarget.checked)}
              />
            )}
            <Row message={message} {...layout} />
          </li>
        ))}
      </ul>
    </div>
  );
}

/** The link's open message, if it has left the list since the link was made. */
export function OpenElsewhere({ topic, listed }: { topic: string; listed: LogMessage[] }): VNode | null {
  const [{ open }] = useParams();
  if (!open || listed.some(({ id }) => String(id) === open)) return null;
  return <Alone topic={topic} id={open} />;
}

export function useInspected(topic: string, id: string): Query<Inspected[]> {
  return useQuery(path`/topics/${topic}/inspect` + query({ id }), { again: "poll" });
}

function Alone({ topic, id }: { topic: string; id: string }): VNode {
  return (
    <Loaded query={useInspected(topic, id)}>
      {(found) => (
        <>
          <p class="muted">Message {id} is {found.length > 0 ? "not in the list below" : "not in the log"}.</p>
          {found.length > 0 && <MessageList label="The open message" topic={topic} messages={found} />}
        </>
      )}
    </Loaded>
  );
}

/**
 * The one source of a message's state, for its line and its body. It is `null` once the message has left the log. An
 * open message is polled, unless its list does that, and keeps what was last seen until the list is loaded again.
 */
function useCurrent(topic: string, listed: LogMessage, open: boolean): Query<Inspected | null> {
  const polls = open && !isInspected(listed);
  const { data, error } = useQuery(String(polls), {
    again: polls ? "poll" : "never",
    // The list may learn of a change first.
    stamp: polls && JSON.stringify({ ...listed, payload: null }),
    load: async (api, signal) => polls ? (await inspect(api, topic, [listed.id], signal))[0] ?? null : undefined,
  });
  const seen = useRef<{ listed: LogMessage; data: Inspected | null } | undefined>(undefined);
  if (data !== undefined) seen.current = { listed, data };
  if (isInspected(listed)) return { data: listed };
  return { data: seen.current?.listed === listed ? seen.current.data : undefined, error };
}

function Row<Message extends LogMessage>(
  { message, topic, time, line, more, isCurrent }: Layout<Message> & { message: Message },
): VNode {
  const [params, setParams] = useParams();
  const { id, name, version, key, createdAt } = message;
  const open = params.open === String(id);
  const current = useCurrent(topic, message, open);
  const outdated = current.data && isCurrent?.(message, current.data) === false ? current.data : undefined;
  const details = useRef<HTMLDetailsElement>(null);
  const clicked = useRef(false);
  useLayoutEffect(() => {
    const byLink = !clicked.current;
    clicked.current = false;
    if (!open) return;
    if (byLink) return keepInView(details.current!);
    // The message that was open may have been above it.
    details.current!.firstElementChild!.scrollIntoView({ block: "nearest" });
  }, [open]);

  function toggle(event: MouseEvent): void {
    event.preventDefault();
    clicked.current = true;
    setParams({ open: open ? undefined : String(id) }, "replace");
  }

  return (
    <details ref={details} class="message" open={open}>
      <summary onClick={toggle}>
        <span class="id">{number(id)}</span>
        <Time at={time?.of(message) ?? createdAt} />
        <span>
          <Version name={name} version={version} />
        </span>
        <span class="key">{key ?? <span class="muted">–</span>}</span>
        <span class="line">
          {current.data === null
            ? <Badge>removed</Badge>
            : outdated
            ? STATES_LINE.of(outdated)
            : line?.of(message) ?? <Preview message={current.data ?? message} />}
        </span>
      </summary>
      {open && (
        <div class="opened">
          {current.data === null ? <p class="muted">Retention or an erasure has removed it.</p> : (
            <>
              <Facts topic={topic} message={message} />
              {!outdated && more?.(message)}
              <Loaded query={current}>{(inspected) => <Story topic={topic} message={inspected!} />}</Loaded>
              <Contents message={message} />
            </>
          )}
        </div>
      )}
    </details>
  );
}

function Preview({ message }: { message: LogMessage }): VNode {
  const { id, cancelled, deliverAt, priority } = message;
  const text = useMemo(() => clip(stringifyExact(exactPayload(message)), 300), [id]);
  const pending = isInspected(message) ? message.pending : deliverAt && !cancelled;
  return (
    <code>
      {cancelled && <Badge tone="warn">cancelled</Badge>}
      {pending && <Badge tone="info">pending</Badge>}
      {priority && <Badge>{priority} priority</Badge>}
      {text}
    </code>
  );
}

function Facts({ topic, message }: { topic: string; message: LogMessage }): VNode {
  const { name, key, routingKey, tenant, rank, priority, expiresAt, createdAt } = message;
  return (
    <dl class="facts">
      <Fact label="Produced, UTC">{createdAt}</Fact>
      {name !== null && <Fact label="Name">{name}</Fact>}
      {key !== null && (
        <Fact label="Key">
          <Link to={topicRoute(topic, "inspect", { key })}>{toField(key) || '""'}</Link>
        </Fact>
      )}
      {routingKey !== null && <Fact label="Routing key">{routingKey}</Fact>}
      {tenant !== null && (
        <Fact label="Tenant">
          <Link to={topicRoute(topic, "messages", { tenant })}>{toField(tenant)}</Link>
        </Fact>
      )}
      {priority && <Fact label="Priority">{priority}</Fact>}
      {expiresAt && (
        <Fact label="Expiry">
          <Time at={expiresAt} />
        </Fact>
      )}
      {rank !== 0 && <Fact label="Rank">{rank}</Fact>}
    </dl>
  );
}

function Contents({ message }: { message: LogMessage }): VNode {
  const { id, headers } = message;
  return (
    <>
      <Text title="Payload" text={useMemo(() => stringifyExact(exactPayload(message), 2), [id])} />
      {Object.keys(headers).length > 0 && <Text title="Headers" text={JSON.stringify(headers, null, 2)} />}
    </>
  );
}
