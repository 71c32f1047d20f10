// bundle.js is written by tools/bundle-dashboard.mjs, and is not committed.

/** ui/standalone.ts and all that it imports, minified. */
export const SCRIPT: string;
/** The script's SHA-256, in base64. */
export const SCRIPT_HASH: string;
