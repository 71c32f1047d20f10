import { render } from "preact";
import base from "./styles/base.css" with { type: "text" };

export interface DashboardOptions {
  /** Sends a request to the router. `path` starts at the router's root, as in `/topics?limit=1`. */
  fetch: (path: string, init: RequestInit) => Response | Promise<Response>;
  /** Keeps the current view in `location.hash`, so that it can be linked to. Default false: in memory. */
  useHash?: boolean;
}

export interface Dashboard {
  /** Loads what is shown again, without waiting for the next poll. */
  refresh(): void;
  /** Stops every request and timer, and empties the element. */
  unmount(): void;
}

/** Shows the dashboard in a shadow root of `host`, with its own styles. It follows the host's `color-scheme`. */
export function mountDashboard(host: HTMLElement, _options: DashboardOptions): Dashboard {
  const root = host.shadowRoot ?? host.attachShadow({ mode: "open" });
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(base);
  root.adoptedStyleSheets = [sheet];
  render(<h1>Topics</h1>, root);
  return { refresh() {}, unmount: () => render(null, root) };
}
