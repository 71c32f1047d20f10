import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

/** Keeps a list scrolled to its end as it grows, unless the reader has scrolled away from there. */
export function useFollow(length: number): RefObject<HTMLDivElement | null> {
  const list = useRef<HTMLDivElement>(null);
  const heightBefore = useRef(0);
  useLayoutEffect(() => {
    const element = list.current!;
    if (element.scrollTop + element.clientHeight > heightBefore.current - 60) element.scrollTop = element.scrollHeight;
    heightBefore.current = element.scrollHeight;
  }, [length]);
  return list;
}
