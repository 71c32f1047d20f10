import type { ComponentChildren, VNode } from "preact";

/** A button with no handler is not `disabled`, which would drop the keyboard's focus on reaching the last page. */
export function Pager(
  { labels, onBack, onNext, children }: {
    labels: [back: string, next: string];
    onBack?(): void;
    onNext?(): void;
    children?: ComponentChildren;
  },
): VNode {
  return (
    <div class="row">
      <span class="muted">{children}</span>
      <div class="buttons">
        <button type="button" aria-disabled={!onBack} onClick={onBack}>{labels[0]}</button>
        <button type="button" aria-disabled={!onNext} onClick={onNext}>{labels[1]}</button>
      </div>
    </div>
  );
}
