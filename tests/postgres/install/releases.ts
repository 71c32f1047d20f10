/** Releases that differ from this one, and the ways to migrate. */
import assert from "node:assert/strict";
import { type ClientOptions, createClient, type Database, migrateSql } from "pgtopic";
import { createContext } from "../../../src/client-options.ts";
import { clientOf } from "../../../src/client.ts";
import { RELEASE, type Release } from "../../../src/postgres/install/release.ts";

export const MIGRATIONS: Record<string, (database: Database, schema: string) => Promise<unknown>> = {
  "migrate()": (database, schema) => createClient(database, { schema, logger: {} }).migrate(),
  "the script": (database, schema) => database.query(migrateSql({ schema })),
};

export function clientOfRelease(release: Release, database: Database, options: ClientOptions = {}) {
  return clientOf(createContext(database, { logger: {}, ...options }, release));
}

/** A release that has these files as well, or in place of its own. */
export function withFiles(files: Record<string, string>, release = RELEASE): Release {
  return { ...release, files: { ...release.files, ...files }, digest: crypto.randomUUID() };
}

/** A release in which the first match in one file is replaced. */
export function withEdit(path: string, from: string | RegExp, to: string, release = RELEASE): Release {
  const edited = release.files[path]!.replace(from, to);
  assert.notEqual(edited, release.files[path], `${path} does not contain ${from}`);
  return withFiles({ [path]: edited }, release);
}

/** A release with one more step, which is called "extra". */
export function withStep(scope: "system" | "topic", sql: string, minLibrary: string, release = RELEASE): Release {
  const file = `migrations/extra-${scope}.sql`;
  const steps = [...release[`${scope}Steps`], { name: "extra", minLibrary, file }];
  return { ...withFiles({ [file]: sql }, release), [`${scope}Steps`]: steps };
}
