/** The script of the page at `<prefix>/dashboard`. */
import { mountDashboard } from "./mount.tsx";

const sheet = new CSSStyleSheet();
sheet.replaceSync("body { margin: 0; min-height: 100dvh; display: grid; grid-template-columns: 100% }");
document.adoptedStyleSheets = [sheet];

const { origin, pathname } = globalThis.location;
const router = origin + pathname.replace(/\/[^/]+\/?$/, "");

mountDashboard(document.body.appendChild(document.createElement("div")), {
  fetch: (path, init) => fetch(router + path, init),
  useHash: true,
});
