/** The editor, with Undo, the drafts and Copy link. */
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { DraftList } from "./draft-list.tsx";
import type { Draft, Drafts } from "./drafts.ts";
import { Editor, type LineMark } from "./editor.tsx";
import { linkTo, type Opened } from "./route.ts";

interface Props {
  opened: Opened;
  drafts: Drafts;
  marks: readonly LineMark[] | undefined;
  onChange(): void;
  onRun(source: string): void;
}

export function SourcePane({ opened, drafts, marks, onChange, onRun }: Props): VNode {
  const { source } = drafts;
  const all = drafts.list();
  const [listed, setListed] = useState(false);
  const [undone, setUndone] = useState<string>();
  const [note, setNote] = useState<{ text: string; failed?: true }>();
  useEffect(() => setNote(undefined), [source]);

  function open(draft: Draft | undefined): void {
    drafts.open(draft);
    onChange();
  }

  function undoOrRedo(): void {
    if (source === opened.original) return open(all.find((draft) => draft.source === undone) ?? all[0]);
    setUndone(source);
    open(undefined);
  }

  async function copyLink(): Promise<void> {
    try {
      const link = await linkTo(opened.scenario, source);
      history.replaceState(null, "", link);
      setNote({ text: await copy(link) ? "Link copied." : "The link is in the address bar. Copy it from there." });
    } catch (error) {
      setNote({ text: (error as Error).message, failed: true });
    }
  }

  return (
    <section class="pane source-pane" aria-label="Source">
      <div class="bar">
        <p class="file">{opened.shared ? "shared source" : opened.scenario.file}</p>
        {source === opened.original && all.length === 0
          ? <p class="hint">Edit it, and run it again</p>
          : (
            <button type="button" class="link" onClick={undoOrRedo}>
              {source === opened.original ? "Restore my edits" : "Undo my edits"}
            </button>
          )}
        {all.length > 0 && (
          <button type="button" class="link" aria-expanded={listed} onClick={() => setListed(!listed)}>
            Drafts ({all.length})
          </button>
        )}
        <button type="button" class="link" onClick={copyLink}>Copy link</button>
      </div>
      {listed && all.length > 0 && (
        <DraftList
          drafts={all}
          original={opened.original}
          source={source}
          onOpen={open}
          onDelete={(draft) => (drafts.delete(draft), onChange())}
        />
      )}
      <div role="status">
        {note && <p class={note.failed ? "notice error" : "notice"}>{note.text}</p>}
        {!drafts.saved && <p class="notice error">This browser refuses to store your edits. Copy link keeps them.</p>}
      </div>
      <Editor
        language="typescript"
        label="Source of the scenario"
        value={source}
        onChange={(edited) => (drafts.edit(edited), onChange())}
        onRun={onRun}
        marks={marks}
      />
    </section>
  );
}

/** There is no clipboard on plain HTTP, and the reader may refuse it. */
async function copy(text: string): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    return false;
  }
}
