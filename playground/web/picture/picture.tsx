/** Draws a frame. */
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { Table } from "../table.tsx";
import type { Frame, NameLocks, TopicFrame } from "./frame.ts";
import { Topic } from "./topic.tsx";
import { duration } from "./words.ts";

export function Picture({ frame }: { frame: Frame }): VNode {
  // A log that is wider than the pane shows its end whenever that moves.
  const pane = useRef<HTMLDivElement>(null);
  const lastIds = frame.topics.map(({ rows }) => rows.at(-1)?.id).join();
  useEffect(() => void (pane.current!.scrollLeft = pane.current!.scrollWidth), [lastIds]);

  return (
    <div class="picture scroll" tabIndex={0} ref={pane}>
      {frame.topics.map((topic) => <Topic key={topic.id} topic={topic} />)}
      {frame.locks.length > 0 && <Locks transactions={frame.locks} />}
      {frame.topics.filter(({ history }) => history.length > 1).map((topic) => (
        <History
          key={topic.id}
          topic={topic}
        />
      ))}
      {frame.tables.map(({ name, rows }) => (
        <Table
          key={name}
          caption={`table ${name}${rows.length === 0 ? " (empty)" : ""}`}
          columns={Object.keys(rows[0] ?? {})}
          rows={rows.map((row) => Object.values(row).map((value) => JSON.stringify(value)))}
        />
      ))}
    </div>
  );
}

/** A line for each transaction, with its locks from left to right, so that a shared order shows as columns. */
function Locks({ transactions }: { transactions: NameLocks[] }): VNode {
  const [first, second] = transactions;
  const pair = (locks: NameLocks | undefined): string => JSON.stringify(locks?.taken);
  const opposite = second?.taken.length === 2 && first!.names[0] === second.names[1] && pair(first) === pair(second);
  const colours = [...new Set(transactions.flatMap(({ names }) => names))].sort();
  const colour = (name: string): string => `name${colours.indexOf(name) % 2}`;
  return (
    <section class="locks" aria-label="Name locks">
      <h2>
        Locks on names <code>pg_locks</code>
      </h2>
      {transactions.map(({ names, taken, released }, index) => (
        <div key={`${index} ${names}`} class={released ? "locker released" : "locker"}>
          <p class="asked">
            {names.length > 1 ? "rename " : "declare or destroy "}
            {names.map((name, place) => (
              <span key={place}>
                {place > 0 && " → "}
                <b class={colour(name)}>{name}</b>
              </span>
            ))}
          </p>
          {taken.map((name, place) => (
            <p key={name} class={`held ${colour(name)}`}>
              <svg viewBox="0 0 12 12" aria-hidden="true">
                <path d="M2 5h1V4a3 3 0 016 0v1h1v6H2zm2.4 0h3.2V4a1.6 1.6 0 00-3.2 0z" fill-rule="evenodd" />
              </svg>
              <small>{place === 0 ? "1st" : "2nd"}</small> {name}
            </p>
          ))}
          <p class="state">{released ? "released" : "held now"}</p>
        </div>
      ))}
      {opposite && <p class="moral">Opposite renames, same order: one waits for the other, so they cannot deadlock.</p>}
    </section>
  );
}

function History({ topic }: { topic: TopicFrame }): VNode {
  return (
    <section class="history" aria-label={`History of ${topic.name}`}>
      <h2>
        History <code>topic_log</code>
      </h2>
      <ol>
        {topic.history.map(({ name, by, retentionMs }, index) => (
          <li key={index}>
            <b>{name}</b>
            {retentionMs !== null && <span>retention {duration(retentionMs)}</span>}
            <small>by {by}</small>
          </li>
        ))}
      </ol>
    </section>
  );
}
