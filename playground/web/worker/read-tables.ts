/** Reads the tables that a scenario made for itself. */
import type { Queryable } from "pgtopic";
import { systemNames, topicNames } from "../../../src/postgres/names.ts";
import type { TableFrame } from "../picture/frame.ts";
import { SCHEMA, selectJson } from "./read-frame.ts";

const MAX_ROWS = 8;

/** Leaves out partitions, and the tables of topics. */
export async function tableNames(db: Queryable): Promise<string[]> {
  const topics = await selectJson<{ id: number }>(db, `SELECT id FROM ${SCHEMA}.topic`);
  const ofTopics = topics.flatMap(({ id }) => {
    const { tables, partitionPrefix } = topicNames(systemNames(SCHEMA), id);
    return [...tables, partitionPrefix];
  });
  const rows = await selectJson<{ name: string; full: string }>(
    db,
    `SELECT c.oid::regclass::text AS name, format('"%s".%s', nspname, relname) AS full
     FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
     WHERE relkind IN ('r', 'p') AND NOT relispartition AND nspname !~ '^(pg_|information_schema$)' ORDER BY 1`,
  );
  // A partition is no longer one between being detached and dropped.
  return rows.filter(({ full }) => !ofTopics.includes(full.replace(/(?<=_p)\d+$/, ""))).map(({ name }) => name);
}

export async function readTables(db: Queryable, except: readonly string[]): Promise<TableFrame[]> {
  const tables: TableFrame[] = [];
  for (const name of await tableNames(db)) {
    if (except.includes(name)) continue;
    const [counted] = await selectJson<{ count: number }>(db, `SELECT count(*) FROM ${name}`);
    tables.push({ name, count: counted!.count, rows: await selectJson(db, `SELECT * FROM ${name} LIMIT ${MAX_ROWS}`) });
  }
  return tables;
}
