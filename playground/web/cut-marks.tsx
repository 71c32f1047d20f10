/** Marks each edge of a scrolling pane behind which there is more. Many systems show no scroll bar. */
import type { RefObject, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";

const EDGES = {
  top: { text: "↑ more", x: 0, y: -1 },
  bottom: { text: "↓ more", x: 0, y: 1 },
  left: { text: "← more", x: -1, y: 0 },
  right: { text: "more →", x: 1, y: 0 },
};
type Edge = keyof typeof EDGES;

/** So little that only padding is hidden. */
const SLACK_PX = 8;

/** Place it after the pane, in a parent of the class `cut-frame`. */
export function CutMarks({ pane }: { pane: RefObject<HTMLElement | null> }): VNode {
  const [cut, setCut] = useState("");
  function measure(): void {
    if (!pane.current) return;
    const { scrollTop, scrollLeft, scrollHeight, scrollWidth, clientHeight, clientWidth } = pane.current;
    const hidden: Record<Edge, number> = {
      top: scrollTop,
      bottom: scrollHeight - clientHeight - scrollTop,
      left: scrollLeft,
      right: scrollWidth - clientWidth - scrollLeft,
    };
    setCut(Object.entries(hidden).flatMap(([edge, pixels]) => pixels > SLACK_PX ? [edge] : []).join());
  }
  useEffect(measure);
  useEffect(() => {
    const resizes = new ResizeObserver(measure);
    resizes.observe(pane.current!);
    for (const event of ["scroll", "transitionend"]) pane.current!.addEventListener(event, measure);
    return () => resizes.disconnect();
  }, []);

  function scroll(x: number, y: number): void {
    const { clientWidth, clientHeight } = pane.current!;
    pane.current!.scrollBy(x * clientWidth * 0.7, y * clientHeight * 0.7);
  }
  return (
    <>
      {Object.entries(EDGES).filter(([edge]) => cut.includes(edge)).map(([edge, { text, x, y }]) => (
        // The pane itself scrolls by keyboard.
        <button key={edge} type="button" class={`cut ${edge}`} tabIndex={-1} onClick={() => scroll(x, y)}>
          {text}
        </button>
      ))}
    </>
  );
}
