/** The log's lanes: one for each key if the topic keeps keys apart, else one for each priority in use. */
import type { ComponentChildren, VNode } from "preact";
import { Card } from "./card.tsx";
import type { Row, RunFrame, TopicFrame } from "./frame.ts";
import { type Column, Lane } from "./lane.tsx";
import { versionClass } from "./words.ts";

interface Track {
  id: string;
  kind?: string;
  label: ComponentChildren;
  has(row: Row): boolean;
}

const SHOWN_STEPS = 4;
const STEP_SIGNS = { done: "✓", waiting: "…", failed: "✗" };

export function Log({ topic, columns }: { topic: TopicFrame; columns: Column[] }): VNode {
  if (columns.length === 0) {
    return (
      <Lane label="log">
        <p class="gap">empty</p>
      </Lane>
    );
  }
  const tracks = (topic.compacted || topic.indexKeys ? keyTracks(topic) : priorityTracks(topic))
    .filter((track) => topic.rows.some(track.has));
  return (
    <>
      {tracks.map((track) => (
        <Lane key={track.id} kind={track.kind} label={track.label}>
          {columns.map(({ id, row }, index) => {
            if (row && track.has(row)) return <Card key={id} row={row} topic={topic} />;
            if (!row && tracks.length === 1) return <p key={id} class="gap">gap</p>;
            return <Between key={id} id={id} nextId={columns[index + 1]?.id} rows={topic.rows.filter(track.has)} />;
          })}
        </Lane>
      ))}
    </>
  );
}

function priorityTracks({ rows }: TopicFrame): Track[] {
  if (rows.every(({ priority }) => priority === null)) return [{ id: "normal", label: "log", has: () => true }];
  return ["high", "normal", "low"].map((id) => ({
    id,
    kind: "track priority",
    label: <Named kind="priority" name={id} />,
    has: ({ priority }) => (priority ?? "normal") === id,
  }));
}

function keyTracks({ rows, runs }: TopicFrame): Track[] {
  const keyed = [...new Set(rows.flatMap(({ key }) => key ?? []))].map((key): Track => {
    const run = runs.find((each) => each.key === key);
    const label = run ? <RunLabel run={run} /> : <Named kind="key" name={key} />;
    return { id: `key ${key}`, kind: run ? "track run" : "track key", label, has: (row) => row.key === key };
  });
  return [
    ...keyed,
    { id: "no key", kind: "track", label: "no key", has: ({ key, payload }) => key === null && payload !== null },
    { id: "gone", kind: "track", label: "gone", has: ({ payload }) => payload === null },
  ];
}

function Named({ kind, name }: { kind: string; name: string }): VNode {
  return (
    <>
      {kind} <b>{name}</b>
    </>
  );
}

function RunLabel({ run: { key, state, steps } }: { run: RunFrame }): VNode {
  return (
    <>
      <Named kind="run" name={key} />{" "}
      <span class="declares">
        <span class={`tag state ${state}`}>{state}</span>
        {steps.length > SHOWN_STEPS && <span>{steps.length - SHOWN_STEPS} earlier</span>}
        {steps.slice(-SHOWN_STEPS).map(({ name, state }) => (
          <span key={name} class="step-state">
            <span role="img" aria-label={state}>{STEP_SIGNS[state]}</span>&nbsp;{name}
          </span>
        ))}
      </span>
    </>
  );
}

/** A cell with no card. An arrow crosses it if it lies between a row and one whose header says that it is its copy. */
function Between({ id, nextId, rows }: { id: number; nextId: number | undefined; rows: Row[] }): VNode {
  for (const copy of rows.filter((row) => row.id > id)) {
    const source = rows.find((row) => row.id < id && String(row.id) === copy.copyOf);
    if (!source) continue;
    const arrives = nextId === copy.id;
    return (
      <p class={`arrow ${versionClass(source.version)} ${arrives ? "tip" : ""}`}>
        {arrives && `copy of #${source.id}`}
      </p>
    );
  }
  return <span />;
}
