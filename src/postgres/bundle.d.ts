// bundle.js is written by tools/bundle-sql.mjs, and is not committed.

/** The text of each .sql file, by its path from this folder. */
export const SQL: Readonly<Record<string, string>>;
/** The SHA-256 of them all, in hex. */
export const SQL_DIGEST: string;
