/** CodeMirror, for the scenario's source and for the SQL console. */
import { javascript } from "@codemirror/lang-javascript";
import { PostgreSQL, sql } from "@codemirror/lang-sql";
import { syntaxHighlighting } from "@codemirror/language";
import { Prec, StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, keymap } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import { basicSetup } from "codemirror";
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

export interface LineMark {
  line: number;
  kind: "current" | "passed" | "failed";
}

interface Props {
  language: "typescript" | "sql";
  label: string;
  value: string;
  onChange(value: string): void;
  /** Ctrl-Enter or Cmd-Enter. */
  onRun(value: string): void;
  /** `undefined` leaves the marks where they are, moving with the text as it is edited. */
  marks?: readonly LineMark[];
}

const setMarks = StateEffect.define<DecorationSet>();
const markField = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (marks, { effects, changes }) => effects.find((effect) => effect.is(setMarks))?.value ?? marks.map(changes),
  provide: (field) => EditorView.decorations.from(field),
});

export function Editor(props: Props): VNode {
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView | null>(null);
  const latest = useRef(props);
  latest.current = props;

  useLayoutEffect(() => {
    const run = ({ state }: EditorView): boolean => (latest.current.onRun(state.doc.toString()), true);
    const editor = view.current = new EditorView({
      parent: host.current!,
      doc: props.value,
      // Tab is left unbound, so that the keyboard can leave the editor.
      extensions: [
        basicSetup,
        props.language === "sql" ? sql({ dialect: PostgreSQL }) : javascript({ typescript: true }),
        syntaxHighlighting(classHighlighter),
        markField,
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ "aria-label": props.label }),
        Prec.highest(keymap.of([{ key: "Mod-Enter", run }])),
        EditorView.updateListener.of(({ docChanged, state }) => {
          if (docChanged) latest.current.onChange(state.doc.toString());
        }),
      ],
    });
    return () => editor.destroy();
  }, []);

  useLayoutEffect(() => {
    const { doc } = view.current!.state;
    if (doc.toString() === props.value) return;
    view.current!.dispatch({ changes: { from: 0, to: doc.length, insert: props.value } });
  }, [props.value]);

  useLayoutEffect(() => {
    if (props.marks) showMarks(view.current!, props.marks);
  }, [JSON.stringify(props.marks)]);

  return <div class={`editor ${props.language}`} ref={host} />;
}

function showMarks(view: EditorView, all: readonly LineMark[]): void {
  const { doc } = view.state;
  const marks = all.filter(({ line }) => line >= 1 && line <= doc.lines);
  const ranges = marks.map(({ line, kind }) => Decoration.line({ class: `line-${kind}` }).range(doc.line(line).from));
  view.dispatch({ effects: setMarks.of(Decoration.set(ranges, true)) });

  const current = marks.find(({ kind }) => kind === "current");
  if (!current) return;
  // CodeMirror's own scrolling would move the page too, away from the picture.
  const { top } = view.lineBlockAt(doc.line(current.line).from);
  const { scrollTop, clientHeight } = view.scrollDOM;
  if (top < scrollTop || top > scrollTop + clientHeight * 0.75) view.scrollDOM.scrollTop = top - clientHeight / 3;
}
