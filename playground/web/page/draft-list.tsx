/** The drafts of a source, to open or delete. */
import type { VNode } from "preact";
import type { Draft } from "./drafts.ts";

interface Props {
  drafts: readonly Draft[];
  original: string;
  source: string;
  onOpen(draft: Draft): void;
  onDelete(draft: Draft): void;
}

export function DraftList({ drafts, original, source, onOpen, onDelete }: Props): VNode {
  function item(draft: Draft, index: number): VNode {
    const begun = draft.begunMs === undefined
      ? "Earlier"
      : new Date(draft.begunMs).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
    const line = ownLine(draft.source, [drafts[index + 1]?.source ?? original, original]);
    return (
      <li key={draft.name}>
        <button type="button" aria-current={draft.source === source} onClick={() => onOpen(draft)}>
          <span>{begun}</span> <code>{line}</code>
        </button>
        <button
          type="button"
          class="link"
          aria-label={`Delete the draft ${line}`}
          onClick={() => confirm(`Delete this draft for good?\n\n${line}`) && onDelete(draft)}
        >
          Delete
        </button>
      </li>
    );
  }
  return <ol class="drafts" aria-label="Drafts">{drafts.map(item)}</ol>;
}

/** The first line that tells a source from these others. */
function ownLine(source: string, others: readonly string[]): string {
  const linesOf = (text: string): string[] => text.split("\n").map((line) => line.trim());
  const known = new Set(others.flatMap(linesOf));
  const lines = linesOf(source);
  return lines.find((line) => line && !known.has(line))?.slice(0, 120) ?? `(${lines.length} lines, none of them new)`;
}
