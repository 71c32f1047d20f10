// The previous release, loaded into this process.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import type * as current from "pgtopic";
import type * as nats from "pgtopic/nats";
import type { postgresAdapter } from "pgtopic/postgres";
import { unpackPreviousRelease } from "./unpack.ts";

const directory = mkdtempSync(join(tmpdir(), "pgtopic-previous-"));
after(() => rmSync(directory, { recursive: true }));
const unpacked = unpackPreviousRelease(directory);

/** Documented calls keep working, so the source's types also describe the calls made on the previous release. */
export const previous: typeof current & { postgresAdapter: typeof postgresAdapter } = {
  ...await unpacked.import("pgtopic"),
  ...await unpacked.import("pgtopic/postgres"),
};

export const previousNats = (): Promise<typeof nats> => unpacked.import("pgtopic/nats");
