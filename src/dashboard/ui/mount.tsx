/** The dashboard's one entry point: the router's page and the playground both call it. */
import { render } from "preact";
import type { Fetch } from "./api.ts";
import { Gate, type TokenStore } from "./gate.tsx";
import base from "./styles/base.css" with { type: "text" };
import layout from "./styles/layout.css" with { type: "text" };
import parts from "./styles/parts.css" with { type: "text" };
import runs from "./styles/runs.css" with { type: "text" };
import views from "./styles/views.css" with { type: "text" };

export interface DashboardOptions {
  fetch: Fetch;
  /** Inside another page: the start of `location.hash`, after which it keeps its view. Default: it is the whole page. */
  under?: string;
  /** Default: a token is forgotten on unmounting. */
  tokens?: TokenStore;
}

export interface Dashboard {
  /** Loads what is shown again, without waiting for the next poll. */
  refresh(): void;
  /** Stops every request and timer, and empties the element. */
  unmount(): void;
}

/** Shows the dashboard in a shadow root of `host`, with its own styles. It follows the host's `color-scheme`. */
export function mountDashboard(host: HTMLElement, { fetch, under, tokens }: DashboardOptions): Dashboard {
  const root = host.shadowRoot ?? host.attachShadow({ mode: "open" });
  // Unlike a style element, a constructed sheet needs no exception in a content security policy.
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(base + layout + parts + views + runs);
  root.adoptedStyleSheets = [sheet];

  const isVisible = (): boolean => !document.hidden && host.getClientRects().length > 0;
  let revision = 0;
  let mounted = true;

  function refresh(): void {
    if (!mounted) return;
    const surroundings = { under, isVisible, refresh, revision: ++revision };
    render(
      <div class="app">
        <Gate fetch={fetch} tokens={tokens} surroundings={surroundings} />
      </div>,
      root,
    );
  }

  refresh();
  return {
    refresh,
    unmount(): void {
      if (mounted) render(null, root);
      mounted = false;
    },
  };
}
