// Roles without any special attribute, on a server that tools/postgres.mjs started.

import { randomBytes } from "node:crypto";

/**
 * Creates a role that may log in, and resolves to its URL for `database`. By default that is a new one, which it owns.
 * @param {string} superuserUrl
 * @param {string} name
 * @param {string} [database]
 * @returns {Promise<string>}
 */
export async function createRole(superuserUrl, name, database) {
  const password = randomBytes(16).toString("hex");
  // Loaded late, because a fresh clone installs it after this file is imported.
  const sql = (await import("postgres")).default(superuserUrl, { max: 1 });
  try {
    await sql.unsafe(`CREATE ROLE ${name} LOGIN PASSWORD '${password}'`);
    if (!database) await sql.unsafe(`CREATE DATABASE ${name} OWNER ${name}`);
  } finally {
    await sql.end();
  }
  return Object.assign(new URL(superuserUrl), { username: name, password, pathname: database ?? name }).href;
}
