/** The dashboard as a server sends it. It holds no data: the script asks for a token, then calls the router. */
// @ts-types="./bundle.d.ts"
import { SCRIPT, SCRIPT_HASH } from "./bundle.js";

const ICON = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><path fill="#1f9d6b" d="M0 3h4v10H0z"/>' +
  '<path fill="#3b74f0" d="M6 3h4v10H6z"/><path fill="#a3adbd" d="M12 3h4v10h-4z"/></svg>';

/**
 * Answers `GET /dashboard`. The script and the icon are at the page's own path, told apart by the query, so the page
 * needs to know nothing of the prefix that it is mounted under. The script is not inline, so that it also runs where
 * the application replaces this policy with `script-src 'self'`.
 */
export function dashboardResponse(request: Request): Response {
  const query = new URL(request.url).searchParams;
  if (query.has("icon")) return respond(ICON, "image/svg+xml");
  // A page that was served just before a deploy asks for another script than this one. That reply must not be kept.
  if (query.has("script")) return respond(SCRIPT, "text/javascript", query.get("script") === SCRIPT_HASH);
  return respond(page(), "text/html");
}

function page(): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>pgtopic</title>
<link rel="icon" href="?icon">
<script type="module" src="?script=${encodeURIComponent(SCRIPT_HASH)}" integrity="sha256-${SCRIPT_HASH}"></script>
<body><noscript>The pgtopic dashboard needs JavaScript.</noscript></body>
</html>
`;
}

function respond(body: string, type: string, immutable = false): Response {
  const policy = [
    "default-src 'none'",
    `script-src 'sha256-${SCRIPT_HASH}'`,
    "connect-src 'self'",
    "img-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ];
  return new Response(body, {
    headers: {
      "content-type": `${type}; charset=utf-8`,
      "content-security-policy": policy.join("; "),
      "cache-control": immutable ? "private, max-age=31536000, immutable" : "no-store",
      "referrer-policy": "no-referrer",
      "x-content-type-options": "nosniff",
    },
  });
}
