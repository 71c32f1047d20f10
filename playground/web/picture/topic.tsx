/**
 * A topic as a grid: a column for each id, a lane for the log (or for each key, if compacted), and one for each group.
 * On a phone, the styles turn it so that the log runs downwards.
 */
import type { ComponentChildren, VNode } from "preact";
import type { GroupFrame, Row, TopicFrame } from "./frame.ts";
import { brief, duration, markWords, signed, typeName, versionClass, whyLost } from "./words.ts";

/** A run of ids with no row is one column, which has the last of them as its id. */
interface Column {
  id: number;
  row?: Row;
}

export function Topic({ topic }: { topic: TopicFrame }): VNode {
  // Ids before the first row are a gap only if a group waits there. Retention may have removed them.
  const start = topic.earlierRows > 0 ? undefined : topic.groups.find(({ atGap }) => atGap)?.claimed;
  const columns = topic.rows.flatMap((row, index): Column[] =>
    row.id > (topic.rows[index - 1]?.id ?? start ?? row.id) + 1
      ? [{ id: row.id - 1 }, { id: row.id, row }]
      : [{ id: row.id, row }]
  );
  const keys = [...new Set(topic.rows.map(({ key }) => key))];
  return (
    <section class="topic" aria-label={`Topic ${topic.name}`} style={{ "--columns": Math.max(columns.length, 1) }}>
      <h2>
        <span class="name" key={topic.name}>{topic.name}</span>
        <code>message_log_{topic.id}</code>
        {topic.compacted && <span class="tag">compacted</span>}
        {topic.retentionMs !== null && <span class="tag">retention {duration(topic.retentionMs)}</span>}
        {topic.earlierRows > 0 && (
          <span class="tag lock">{topic.earlierRows} earlier {topic.earlierRows === 1 ? "row" : "rows"} not shown</span>
        )}
        {topic.producing && <span class="tag lock">an open transaction holds the log's lock</span>}
      </h2>
      <div class={topic.compacted ? "lanes compacted" : "lanes"}>
        {columns.length === 0 && (
          <Lane label="log">
            <p class="gap">empty</p>
          </Lane>
        )}
        {columns.length > 0 && topic.partitionSize < columns.at(-1)!.id && (
          <Partitions topic={topic} columns={columns} />
        )}
        {columns.length > 0 && !topic.compacted && (
          <Lane label="log">
            {columns.map(({ id, row }) =>
              row ? <Card key={id} row={row} topic={topic} /> : <p key={id} class="gap">gap</p>
            )}
          </Lane>
        )}
        {topic.compacted && keys.map((key) => <KeyLane key={key} name={key} topic={topic} columns={columns} />)}
        {topic.groups.map((group) => <Group key={group.id} group={group} columns={columns} />)}
      </div>
    </section>
  );
}

function Lane(props: { kind?: string; label: ComponentChildren; children: ComponentChildren }): VNode {
  return (
    <div class={`lane ${props.kind ?? ""}`}>
      <div class="label">{props.label}</div>
      <div class="cells">{props.children}</div>
    </div>
  );
}

function Partitions({ topic, columns }: { topic: TopicFrame; columns: Column[] }): VNode {
  const numbers = columns.map(({ id }) => Math.floor((id - 1) / topic.partitionSize));
  return (
    <Lane kind="partitions" label="partition">
      {[...new Set(numbers)].map((number) => (
        <code
          key={number}
          class="partition"
          style={{ "--span": numbers.filter((n) => n === number).length }}
        >
          p{number}
        </code>
      ))}
    </Lane>
  );
}

function KeyLane({ name, topic, columns }: { name: string | null; topic: TopicFrame; columns: Column[] }): VNode {
  const rows = topic.rows.filter(({ key }) => key === name);
  // The log does not record where a copy came from. This is how a bridge writes: a newer version, at a negative rank.
  const copies = rows.filter(({ rank }) => rank < 0).flatMap((copy) => {
    const source = rows.findLast(({ id, version }) => id < copy.id && version < copy.version);
    return source ? [{ source, copy }] : [];
  });

  function cell({ id, row }: Column, index: number): VNode {
    if (row?.key === name) return <Card key={id} row={row} topic={topic} />;
    const crossing = copies.find(({ source, copy }) => source.id < id && id < copy.id);
    if (!crossing) return <span key={id} />;
    const arrives = columns[index + 1]?.id === crossing.copy.id;
    return (
      <p key={`${id} arrow`} class={`arrow ${versionClass(crossing.source.version)} ${arrives ? "tip" : ""}`}>
        {arrives && `copy of #${crossing.source.id}`}
      </p>
    );
  }
  return (
    <Lane
      kind="key"
      label={
        <>
          key <b>{name}</b>
        </>
      }
    >
      {columns.map(cell)}
    </Lane>
  );
}

function Card({ row, topic }: { row: Row; topic: TopicFrame }): VNode {
  const state = !topic.compacted ? "plain" : row.head === row.id ? "winner" : "lost";
  const note = {
    plain: [
      row.key === null ? "" : `key ${row.key}`,
      row.routingKey,
      row.tenant && `tenant ${row.tenant}`,
      row.priority && `${row.priority} priority`,
    ].filter(
      Boolean,
    ).join(" · "),
    winner: row.removed ? "" : "★ current",
    lost: whyLost(row, topic.rows.find(({ id }) => id === row.head)),
  }[state];
  const rankDecides = topic.rows.some(({ version, rank }) => version === row.version && rank !== 0);
  return (
    <div class={`card ${versionClass(row.version)} ${state} ${row.removed ? "removed" : ""}`} title={row.payload}>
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
      <p class="payload">{topic.compacted && row.payload === "null" ? <i>tombstone</i> : brief(row.payload)}</p>
      {note && <p class="note">{note}</p>}
      {(row.removed || row.cancelled) && <p class="stamp">{row.removed ? "removed" : "cancelled"}</p>}
    </div>
  );
}

function Group({ group, columns }: { group: GroupFrame; columns: Column[] }): VNode {
  const upTo = (id: number): number => columns.filter((column) => column.id <= id).length;
  const awaited = group.atGap ? columns.find(({ id, row }) => !row && id > group.claimed)?.id : undefined;
  const label = (
    <>
      <span>
        group <b>{group.name}</b>
      </span>
      <span class="declares">
        reads{" "}
        {group.types?.map((type) => (
          <span key={typeName(type)} class={`version ${versionClass(type.version)}`}>{typeName(type)}</span>
        )) ?? "every type"}
        {group.bindings.map((pattern) => <code key={pattern}>{pattern}</code>)}
        {group.paused && <span class="tag">paused</span>}
      </span>
    </>
  );
  return (
    <Lane kind="group" label={label}>
      {columns.map(({ id, row }) => {
        const mark = group.marks[id];
        if (id === awaited) {
          return (
            <p key={`${id} gap`} class="mark waiting">
              waits <small>for a commit</small>
            </p>
          );
        }
        if (!row) return <span key={id} />;
        if (!mark) return <p key={id} class="mark unread">{row.removed ? "" : "unread"}</p>;
        const [word, detail] = markWords(mark, row);
        return (
          <p key={`${id} ${mark}`} class={`mark ${mark} ${versionClass(row.version)}`}>
            {word} <small>{detail}</small>
          </p>
        );
      })}
      {group.claimed !== group.committed && (
        <p key="claimed" class="cursor claimed" style={{ "--at": upTo(group.claimed) }}>
          <span>claimed {group.claimed}</span>
        </p>
      )}
      <p key="committed" class="cursor committed" style={{ "--at": upTo(group.committed) }}>
        <span>committed {group.committed}</span>
      </p>
    </Lane>
  );
}
