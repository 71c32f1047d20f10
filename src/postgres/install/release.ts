// @ts-types="../bundle.d.ts"
import { SQL, SQL_DIGEST } from "../bundle.js";
import { VERSION } from "../version.ts";

/** A step changes tables. Its number is its place in its list, from 1. A released step is never edited. */
export interface MigrationStep {
  readonly name: string;
  /** The oldest library version that can still run once this step is applied. */
  readonly minLibrary: string;
  /** Its PL/pgSQL statements, by their path in `files`. */
  readonly file: string;
}

/** A library version, and the schema that it needs. */
export interface Release {
  readonly version: string;
  readonly systemSteps: readonly MigrationStep[];
  readonly topicSteps: readonly MigrationStep[];
  readonly files: Readonly<Record<string, string>>;
  /** Of the files. The functions are installed when it differs from the one in the database. */
  readonly digest: string;
}

function steps(scope: "system" | "topic"): MigrationStep[] {
  return [
    { name: "baseline", minLibrary: "0.1.0", file: `migrations/0001-${scope}.sql` },
    { name: "revision 2", minLibrary: "0.1.0", file: `migrations/0002-${scope}.sql` },
    { name: "installed functions", minLibrary: "0.3.0", file: `migrations/0003-${scope}.sql` },
  ];
}

function release(files: Release["files"], digest: string): Release {
  return { version: VERSION, systemSteps: steps("system"), topicSteps: steps("topic"), files, digest };
}

export const RELEASE: Release = /* @__PURE__ */ release(SQL, SQL_DIGEST);

/** Enough to check a schema's version, but not to install it. */
export const RELEASE_WITHOUT_SQL: Release = /* @__PURE__ */ release({}, "");
