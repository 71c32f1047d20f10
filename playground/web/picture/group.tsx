/** A group's lane: where each row stands with it, and its cursor. */
import type { VNode } from "preact";
import type { GroupFrame } from "./frame.ts";
import { type Column, Lane } from "./lane.tsx";
import { markWords, typeName, versionClass } from "./words.ts";

export function Group({ group, columns }: { group: GroupFrame; columns: Column[] }): VNode {
  const awaited = group.atGap ? columns.find(({ id, row }) => !row && id > group.claimed)?.id : undefined;
  const label = (
    <>
      <span>
        group <b>{group.name}</b>
      </span>
      <span class="declares">
        reads {group.types === "any"
          ? "every type"
          : group.types.map((type) => (
            <span key={typeName(type)} class={`version ${versionClass(type.version)}`}>{typeName(type)}</span>
          ))}
        {group.bindings.map((pattern) => <code key={pattern}>{pattern}</code>)}
        {group.paused && <span class="tag">paused</span>}
      </span>
    </>
  );
  return (
    <Lane kind="group" label={label}>
      {columns.map(({ id, row }) => {
        const standing = group.standings[id];
        if (id === awaited) {
          return (
            <p key={`${id} gap`} class="mark uncommitted">
              waits <small>for a commit</small>
            </p>
          );
        }
        if (!row || !standing) return <span key={id} />;
        const { mark, description } = standing;
        const [word, detail] = markWords(standing, row);
        return (
          <p key={`${id} ${mark}`} class={`mark ${mark} ${versionClass(row.version)}`} title={description}>
            {word} <small>{detail}</small>
          </p>
        );
      })}
      <Cursors group={group} columns={columns} />
    </Lane>
  );
}

/** Two that stand between the same columns share a post. */
function Cursors({ group: { claimed, committed }, columns }: { group: GroupFrame; columns: Column[] }): VNode {
  const upTo = (id: number): number => columns.filter((column) => column.id <= id).length;
  const [at, claimedAt] = [upTo(committed), upTo(claimed)];
  const isShared = claimed !== committed && at === claimedAt;
  return (
    <>
      {claimedAt !== at && (
        <p key="claimed" class={`cursor claimed ${claimedAt === 1 ? "cramped" : ""}`} style={{ "--at": claimedAt }}>
          <span>claimed {claimed}</span>
        </p>
      )}
      <p key="committed" class={`cursor committed ${at <= +isShared ? "cramped" : ""}`} style={{ "--at": at }}>
        <span>committed {committed}{isShared && `,\nclaimed ${claimed}`}</span>
      </p>
    </>
  );
}
