/** Keeps the keyboard's place when the element that has it is removed, as by the action that it started. */
import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

/** Never a neighbouring button, which a second Enter would press. */
const PLACES = "section, table, details, main";

/** The focus goes to the nearest part around it that is left, and else, or on a new `page`, to `main`. */
export function useKeptFocus(main: RefObject<HTMLElement | null>, page: string): void {
  const shown = useRef(page);
  useLayoutEffect(() => {
    if (shown.current === page) return;
    shown.current = page;
    if (document.activeElement === document.body) main.current!.focus({ preventScroll: true });
    if (main.current!.getBoundingClientRect().top < 0) main.current!.parentElement!.scrollIntoView();
  }, [page]);

  useLayoutEffect(() => {
    const app = main.current!.parentElement!;
    let trail: HTMLElement[] = [];

    function remember(event: Event): void {
      const path = event.composedPath().filter((node) => node instanceof HTMLElement);
      // A dialog gives the focus back to the button that opened it, unless that is gone.
      if (!path.includes(app)) trail = [];
      else if (event.type === "focusin" && !path.some((node) => node.matches("dialog"))) trail = path;
    }

    const observer = new MutationObserver(() => {
      if (trail[0]?.isConnected !== false || document.activeElement !== document.body) return;
      const place = trail.find((node) => app.contains(node) && node.matches(PLACES)) ?? main.current!;
      place.tabIndex = -1;
      place.focus({ preventScroll: true });
    });
    const controller = new AbortController();
    // A move within a shadow root does not reach the document.
    app.addEventListener("focusin", remember, controller);
    document.addEventListener("focusin", remember, controller);
    document.addEventListener("pointerdown", remember, controller);
    observer.observe(app, { childList: true, subtree: true });
    return () => {
      controller.abort();
      observer.disconnect();
    };
  }, []);
}
