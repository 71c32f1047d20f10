/** One row of the log. */
import type { VNode } from "preact";
import type { Row, TopicFrame } from "./frame.ts";
import { brief, briefEntry, signed, span, versionClass, whyLost } from "./words.ts";

export function Card({ row, topic }: { row: Row; topic: TopicFrame }): VNode {
  const { payload, gone, cancelled } = row;
  const state = gone ? "removed" : !topic.compacted ? "plain" : row.head === row.id ? "winner" : "lost";
  const rankDecides = topic.rows.some(({ version, rank }) => version === row.version && rank !== 0);
  const isDelayed = !cancelled && row.dueInMs !== null && row.dueInMs > 0;
  const flags = `${isDelayed ? "not-due" : ""} ${cancelled ? "withdrawn" : ""}`;
  const shorten = topic.runs.some(({ key }) => key === row.key) ? briefEntry : brief;
  const notes = notesOn(row, topic);
  return (
    <div
      class={`card ${versionClass(row.version)} ${state} ${flags}`}
      title={[row.name, payload, ...notes].filter(Boolean).join("\n")}
    >
      <p class="head">
        <span class="version">v{row.version}</span>
        {rankDecides && <span class="rank">rank {signed(row.rank)}</span>}
        <span class="id">#{row.id}</span>
      </p>
      {row.name !== null && (
        <p class="note">
          <b>{row.name}</b>
        </p>
      )}
      <p class="payload">
        {payload !== null && (topic.compacted && payload === "null" ? <i>tombstone</i> : shorten(payload))}
      </p>
      {notes.map((note, index) => <p key={index} class="note">{note}</p>)}
      {(gone || cancelled) && <p class="stamp">{gone ?? "cancelled"}</p>}
    </div>
  );
}

/** What its lane does not say already. */
function notesOn(row: Row, { compacted, indexKeys, rows }: TopicFrame): string[] {
  const { key, head, dueInMs, expiresInMs } = row;
  const hasKeyLane = compacted || indexKeys;
  const isStored = !row.gone;
  const isLive = isStored && !row.cancelled;
  return [
    !hasKeyLane && key !== null && `key ${key}`,
    row.routingKey,
    row.tenant && `tenant ${row.tenant}`,
    hasKeyLane && row.priority && `${row.priority} priority`,
    isLive && dueInMs !== null && dueInMs > 0 && `due in ${span(dueInMs)}`,
    isLive && expiresInMs !== null && (expiresInMs > 0 ? `expires in ${span(expiresInMs)}` : "past its expiry"),
    compacted && key !== null &&
    (head === row.id ? isStored && "★ current" : whyLost(row, rows.find(({ id }) => id === head))),
    isStored && indexKeys && key !== null && (head === null ? "history ended" : head === row.id && "★ last id"),
  ].filter((note): note is string => Boolean(note));
}
