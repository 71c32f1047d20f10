/** One scenario: the picture, the source, and what the run says. */
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Picture } from "../picture/picture.tsx";
import { duration } from "../picture/words.ts";
import type { Entry } from "../protocol.ts";
import type { Drafts } from "./drafts.ts";
import type { LineMark } from "./editor.tsx";
import { Narration } from "./narration.tsx";
import type { Opened } from "./route.ts";
import type { Phase, Session } from "./session.ts";
import { SourcePane } from "./source-pane.tsx";
import { SqlConsole } from "./sql-console.tsx";
import { SqlLog } from "./sql-log.tsx";
import { panel, Tabs } from "./tabs.tsx";

interface Props {
  session: Session;
  opened: Opened;
  drafts: Drafts;
  /** The reader has changed the source or its drafts. */
  onChange(): void;
}

export function Workbench({ session, opened, drafts, onChange }: Props): VNode {
  const { source } = drafts;
  const { entries, phase, loading } = session;
  const [tab, setTab] = useState<"narration" | "sent" | "console">("narration");
  /** The entry that the reader has turned back to. Anything new brings the present back. */
  const [selected, select] = useState<number>();
  useEffect(() => select(undefined), [entries]);

  // The picture's pane only grows, so that the panes below it do not jump while the reader rewinds.
  const pane = useRef<HTMLElement>(null);
  useEffect(() => pane.current!.style.setProperty("--tallest", `${pane.current!.offsetHeight}px`), [entries]);

  const past = selected === undefined ? entries : entries.slice(0, selected + 1);
  const frames = entries.flatMap((entry, index) => entry.kind === "frame" ? [{ index, frame: entry.frame }] : []);
  const shown = frames.findLastIndex(({ index }) => index < past.length);
  const frame = frames[shown]?.frame;
  const step = past.findLast((entry) => entry.kind === "step") as Entry & { text: string } | undefined;
  const statements = entries.filter(({ kind }) => kind === "sql").length;
  const marks = source === (session.source ?? source)
    ? lineMarks(past, selected === undefined ? phase : undefined)
    : undefined;

  return (
    <>
      <section class="pane picture-pane" aria-label="The log" ref={pane}>
        <div class="bar">
          <p class="caption">{step?.text ?? "The log"}</p>
          {frame && frame.elapsedMs > 0 && <p class="tag clock">clock +{duration(frame.elapsedMs)}</p>}
          {frames.length > 1 && (
            <label class="scrubber">
              Rewind
              <input
                type="range"
                min={1}
                max={frames.length}
                value={shown + 1}
                aria-valuetext={`Moment ${shown + 1} of ${frames.length}`}
                onInput={({ currentTarget }) => select(frames[currentTarget.valueAsNumber - 1]!.index)}
              />
            </label>
          )}
        </div>
        {frame ? <Picture frame={frame} /> : <Placeholder loading={loading} phase={phase} />}
      </section>

      <SourcePane
        opened={opened}
        drafts={drafts}
        marks={marks}
        onChange={onChange}
        onRun={(edited) => session.advance(edited, Infinity)}
      />

      <section class="pane output-pane" aria-label="Output">
        <Tabs
          label="Output"
          tabs={{
            narration: "Narration",
            sent: `SQL sent${statements ? ` (${statements})` : ""}`,
            console: "SQL console",
          }}
          selected={tab}
          onSelect={setTab}
        />
        <div {...panel("narration", tab)}>
          <Narration
            entries={entries}
            phase={phase}
            selectedStep={selected === undefined || !step ? undefined : entries.indexOf(step)}
            onSelect={select}
          />
        </div>
        <div {...panel("sent", tab)}>{tab === "sent" && <SqlLog entries={entries} />}</div>
        <div {...panel("console", tab)}>
          <SqlConsole session={session} />
        </div>
      </section>
    </>
  );
}

function Placeholder({ loading, phase }: { loading: number | undefined; phase: Phase }): VNode {
  if (phase.name === "broken") return <div class="placeholder">Postgres did not start.</div>;
  if (loading === undefined && phase.name === "running") return <div class="placeholder">Nothing to show yet.</div>;
  if (loading === undefined) {
    return (
      <div class="placeholder">
        <p>
          Press <b>Run</b> to watch the whole scenario, or <b>Step</b> to go at your own pace.
        </p>
        <p class="hint">It runs on a real Postgres inside this tab.</p>
      </div>
    );
  }
  return (
    <div class="placeholder">
      <p>{loading < 1 ? `Downloading Postgres: ${Math.floor(loading * 100)}%` : "Starting Postgres…"}</p>
      <progress aria-label="Loading Postgres" value={loading} />
    </div>
  );
}

/** `phase` is left out when the reader looks at an earlier moment. */
function lineMarks(entries: readonly Entry[], phase: Phase | undefined): LineMark[] {
  const marks: LineMark[] = [];
  let latest: number | undefined;
  for (const entry of entries) {
    if (!("line" in entry) || entry.line === undefined) continue;
    latest = entry.line;
    if (entry.kind === "error") marks.push({ line: latest, kind: "failed" });
    if (entry.kind === "check") marks.push({ line: latest, kind: entry.passed ? "passed" : "failed" });
  }
  if (phase?.name === "paused") latest = phase.line;
  if (phase?.name === "ended") latest = marks.find(({ kind }) => kind === "failed")?.line;
  return latest === undefined ? marks : [...marks, { line: latest, kind: "current" }];
}
