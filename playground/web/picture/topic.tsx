/**
 * A topic as a grid: a column for each id, lanes for the log, and one for each group. On a phone, the styles turn it so
 * that the log runs downwards.
 */
import type { VNode } from "preact";
import type { TopicFrame } from "./frame.ts";
import { Group } from "./group.tsx";
import { type Column, Lane } from "./lane.tsx";
import { Log } from "./log.tsx";
import { duration } from "./words.ts";

export function Topic({ topic }: { topic: TopicFrame }): VNode {
  // Ids before the first row are a gap only if a group waits there. Retention may have removed them.
  const start = topic.earlierRows > 0 ? undefined : topic.groups.find(({ atGap }) => atGap)?.claimed;
  const columns = topic.rows.flatMap((row, index): Column[] =>
    row.id > (topic.rows[index - 1]?.id ?? start ?? row.id) + 1
      ? [{ id: row.id - 1 }, { id: row.id, row }]
      : [{ id: row.id, row }]
  );
  return (
    <section class="topic" aria-label={`Topic ${topic.name}`} style={{ "--columns": Math.max(columns.length, 1) }}>
      <h2>
        <span class="name" key={topic.name}>{topic.name}</span>
        <code>message_log_{topic.id}</code>
        {topic.compacted && <span class="tag">compacted</span>}
        {topic.indexKeys && <span class="tag">key histories</span>}
        {topic.retentionMs !== null && <span class="tag">retention {duration(topic.retentionMs)}</span>}
        {topic.earlierRows > 0 && (
          <span class="tag lock">{topic.earlierRows} earlier {topic.earlierRows === 1 ? "row" : "rows"} not shown</span>
        )}
        {topic.producing && <span class="tag lock">an open transaction holds the log's lock</span>}
      </h2>
      <div class={topic.compacted ? "lanes compacted" : "lanes"}>
        {columns.length > 0 && topic.partitionSize < columns.at(-1)!.id && (
          <Partitions topic={topic} columns={columns} />
        )}
        <Log topic={topic} columns={columns} />
        {topic.groups.map((group) => <Group key={group.id} group={group} columns={columns} />)}
      </div>
    </section>
  );
}

function Partitions({ topic, columns }: { topic: TopicFrame; columns: Column[] }): VNode {
  const labels = columns.map(({ id }) => {
    const number = Math.floor((id - 1) / topic.partitionSize);
    const partition = topic.partitions.find(({ first, last }) => first <= number && number <= last);
    if (!partition) return `p${number} dropped`;
    return partition.first === partition.last ? `p${number}` : `p${partition.first}–p${partition.last}`;
  });
  return (
    <Lane kind="partitions" label="partition">
      {[...new Set(labels)].map((label) => (
        <code
          key={label}
          class="partition"
          style={{ "--span": labels.filter((each) => each === label).length }}
        >
          {label}
        </code>
      ))}
    </Lane>
  );
}
