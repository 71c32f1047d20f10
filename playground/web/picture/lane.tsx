import type { ComponentChildren, VNode } from "preact";
import type { Row } from "./frame.ts";

/** A run of ids with no row is one column, which has the last of them as its id. */
export interface Column {
  id: number;
  row?: Row;
}

export function Lane(props: { kind?: string; label: ComponentChildren; children: ComponentChildren }): VNode {
  return (
    <div class={`lane ${props.kind ?? ""}`}>
      <div class="label">{props.label}</div>
      <div class="cells">{props.children}</div>
    </div>
  );
}
