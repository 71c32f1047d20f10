import { readFileSync } from "node:fs";
import { type Backend, openPostgres, sharedPglite, uniqueSchema } from "../../support/databases.ts";
import { DUMPED_SCHEMA, filesOf } from "./frozen.ts";

export function dumpOf(version: string, schema: string): string {
  return `${readFileSync(filesOf(version).dump, "utf8").replaceAll(DUMPED_SCHEMA, schema)}; RESET ALL`;
}

/** Restores a release's dump into a new schema, and returns its name. */
export async function restore({ server }: Backend, version: string): Promise<string> {
  const schema = uniqueSchema();
  if (server) {
    const restorer = openPostgres({ max: 1 });
    await restorer.unsafe(dumpOf(version, schema)).simple();
    await restorer.end();
  } else {
    await (await sharedPglite()).exec(dumpOf(version, schema));
  }
  return schema;
}
