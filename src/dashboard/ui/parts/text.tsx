import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { clip, number } from "../format.ts";

/** Laying out more text than this at once would freeze the page for a moment. */
const SHOWN_CHARS = 50_000;

export function Text({ title, text }: { title: string; text: string }): VNode {
  const [asked, setAsked] = useState(false);
  const whole = asked || text.length <= SHOWN_CHARS;
  return (
    <div class="text">
      <h3>{title}</h3>
      <pre>{whole ? text : clip(text, SHOWN_CHARS)}</pre>
      {!whole && <button type="button" onClick={() => setAsked(true)}>Show all {number(text.length)} characters
      </button>}
    </div>
  );
}
