/** The script of the page at `<prefix>/dashboard`. */
import type { TokenStore } from "./gate.tsx";
import { mountDashboard } from "./mount.tsx";

/** The token is kept for this tab only, and apart from that of any other router on the origin. */
function tokenStore(router: string): TokenStore {
  const key = `pgtopic token for ${router}`;
  // A link may bring one. Browsers never send the fragment, and it leaves the address bar at once.
  const linked = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token") ?? undefined;
  if (linked !== undefined) history.replaceState(null, "", location.pathname + location.search);
  return {
    get: () => linked ?? ifAllowed(() => sessionStorage.getItem(key) ?? undefined),
    set: (token) => ifAllowed(() => token ? sessionStorage.setItem(key, token) : sessionStorage.removeItem(key)),
  };
}

/** Storage throws where the user has turned it off. A reload then asks for the token again. */
function ifAllowed<Result>(use: () => Result): Result | undefined {
  try {
    return use();
  } catch {
    return undefined;
  }
}

const sheet = new CSSStyleSheet();
sheet.replaceSync("body { margin: 0; min-height: 100dvh; display: grid; grid-template-columns: 100% }");
document.adoptedStyleSheets = [sheet];

// Following such a link from the page itself changes only the fragment.
globalThis.addEventListener("hashchange", () => location.hash.startsWith("#token=") && location.reload());

const router = location.origin + location.pathname.replace(/\/[^/]+\/?$/, "");

mountDashboard(document.body.appendChild(document.createElement("div")), {
  fetch: (path, init) => fetch(router + path, init),
  tokens: tokenStore(router),
});
