/** Draws a frame. */
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { CutMarks } from "../cut-marks.tsx";
import { Table } from "../table.tsx";
import type { Frame, TopicFrame } from "./frame.ts";
import { Locks } from "./locks.tsx";
import { Topic } from "./topic.tsx";
import { duration, scheduleWords } from "./words.ts";

export function Picture({ frame }: { frame: Frame }): VNode {
  // A log that is wider than the pane shows its end whenever that moves.
  const pane = useRef<HTMLDivElement>(null);
  const lastIds = frame.topics.map(({ rows }) => rows.at(-1)?.id).join();
  useEffect(() => void (pane.current!.scrollLeft = pane.current!.scrollWidth), [lastIds]);

  return (
    <div class="cut-frame">
      <div class="picture scroll" tabIndex={0} ref={pane}>
        {frame.outdated && <p class="tag lock">The tables cannot be read now. This is an earlier moment.</p>}
        {frame.topics.map((topic) => <Topic key={topic.id} topic={topic} />)}
        <div class="others">
          {frame.lockers.length > 0 && <Locks lockers={frame.lockers} />}
          {frame.topics.filter(({ history }) => history.length > 1).map((topic) => (
            <History
              key={topic.id}
              topic={topic}
            />
          ))}
          {frame.schedules.length > 0 && (
            <Table
              caption="schedules"
              columns={["name", "topic", "cron", "next tick"]}
              rows={frame.schedules.map((each) => [each.name, each.topic, each.cron, scheduleWords(each)])}
            />
          )}
          {frame.tables.map(({ name, rows, count }) => (
            <Table
              key={name}
              caption={`table ${name}${
                rows.length === 0 ? " (empty)" : rows.length < count ? ` (${rows.length} of ${count} rows)` : ""
              }`}
              columns={rows[0]?.map(([column]) => column) ?? []}
              rows={rows.map((row) => row.map(([, json]) => json))}
            />
          ))}
        </div>
      </div>
      <CutMarks pane={pane} />
    </div>
  );
}

const CHANGES = { create: "created", register: "declared", alter: "altered", rename: "renamed", erase: "requested" };

function History({ topic }: { topic: TopicFrame }): VNode {
  return (
    <section class="history" aria-label={`History of ${topic.name}`}>
      <h2>
        History <code>topic_log</code>
      </h2>
      <ol>
        {topic.history.map(({ name, change, by, retentionMs, erased }, index) => (
          <li key={index}>
            <b>{name}</b>
            {retentionMs !== null && <span>retention {duration(retentionMs)}</span>}
            {change === "erase" && <span>{erased} erased</span>}
            <small>{CHANGES[change]} by {by}</small>
          </li>
        ))}
      </ol>
    </section>
  );
}
