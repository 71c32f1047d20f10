/** Messages, a line each. The one in the link's `open` shows all of itself, and where it stands with every group. */
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { exactPayload, stringifyExact } from "../../../util/json-digits.ts";
import type { LogMessage } from "../api.ts";
import { clip, number } from "../format.ts";
import { toField } from "../input.ts";
import { topicRoute } from "../route.ts";
import { useParams } from "../session.ts";
import { Badge, Fact, Link, Loaded, Time, Version } from "./basics.tsx";
import { Story, useInspected } from "./story.tsx";

/** Laying out more text than this at once would freeze the page for a moment. */
const SHOWN_CHARS = 50_000;

interface Layout<Message> {
  topic: string;
  /** Default: when it was produced. */
  time?: { title: string; of(message: Message): string };
  /** Default: the start of the payload. */
  line?: { title: string; of(message: Message): ComponentChildren };
  /** Comes first in an open message. */
  more?(message: Message): ComponentChildren;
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

function Alone({ topic, id }: { topic: string; id: string }): VNode {
  return (
    <Loaded query={useInspected(topic, id, "action")}>
      {(found) => (
        <>
          <p class="muted">Message {id} is {found.length > 0 ? "not in the list below" : "not in the log"}.</p>
          {found.length > 0 && <MessageList label="The open message" topic={topic} messages={found} />}
        </>
      )}
    </Loaded>
  );
}

function Row<Message extends LogMessage>(
  { message, topic, time, line, more }: Layout<Message> & { message: Message },
): VNode {
  const [params, setParams] = useParams();
  const { id, name, version, cancelled, key, createdAt } = message;
  const open = params.open === String(id);
  const [preview] = useState(() => line ? "" : clip(stringifyExact(exactPayload(message)), 300));
  const summary = useRef<HTMLElement>(null);
  useLayoutEffect(() => void (open && summary.current!.scrollIntoView({ block: "nearest" })), [open]);

  function toggle(event: MouseEvent): void {
    event.preventDefault();
    setParams({ open: open ? undefined : String(id) }, "replace");
  }

  return (
    <details class="message" open={open}>
      <summary ref={summary} onClick={toggle}>
        <span class="id">{number(id)}</span>
        <Time at={time?.of(message) ?? createdAt} />
        <span>
          <Version name={name} version={version} />
        </span>
        <span class="key">{key ?? <span class="muted">–</span>}</span>
        <span class="line">
          {line?.of(message) ?? <code>{cancelled && <Badge tone="warn">cancelled</Badge>}{preview}</code>}
        </span>
      </summary>
      {open && <Opened topic={topic} message={message}>{more?.(message)}</Opened>}
    </details>
  );
}

function Opened(
  { topic, message, children }: { topic: string; message: LogMessage; children: ComponentChildren },
): VNode {
  const { id, name, key, routingKey, tenant, rank, priority, expiresAt, createdAt, headers } = message;
  return (
    <div class="opened">
      <dl class="facts">
        <Fact label="Produced, UTC">{createdAt}</Fact>
        {name !== null && <Fact label="Name">{name}</Fact>}
        {key !== null && (
          <Fact label="Key">
            <Link to={topicRoute(topic, "inspect", { key })}>{toField(key) || '""'}</Link>
          </Fact>
        )}
        {routingKey !== null && <Fact label="Routing key">{routingKey}</Fact>}
        {tenant !== null && <Fact label="Tenant">{tenant}</Fact>}
        {priority && <Fact label="Priority">{priority}</Fact>}
        {expiresAt && <Fact label="Expires, UTC">{expiresAt}</Fact>}
        {rank !== 0 && <Fact label="Rank">{rank}</Fact>}
      </dl>
      {children}
      <Story topic={topic} id={id} />
      <Text title="Payload" text={stringifyExact(exactPayload(message), 2)} />
      {Object.keys(headers).length > 0 && <Text title="Headers" text={JSON.stringify(headers, null, 2)} />}
    </div>
  );
}

export function Text({ title, text }: { title: string; text: string }): VNode {
  const [whole, setWhole] = useState(text.length <= SHOWN_CHARS);
  return (
    <div class="text">
      <h3>{title}</h3>
      <pre>{whole ? text : clip(text, SHOWN_CHARS)}</pre>
      {!whole && <button type="button" onClick={() => setWhole(true)}>Show all {number(text.length)} characters
      </button>}
    </div>
  );
}
