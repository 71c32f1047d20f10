/** Reads the tables that a scenario made for itself. */
import type { Queryable } from "pgtopic";
import { topicNames } from "../../../src/postgres/names.ts";
import { select } from "../../../src/postgres/sql.ts";
import type { TableFrame } from "../picture/frame.ts";
import { NAMES } from "./read-frame.ts";

const MAX_ROWS = 8;

/** Leaves out partitions, and the tables of topics. */
export async function tableNames(db: Queryable): Promise<string[]> {
  const topics = await select<{ id: number }>(db, `SELECT id FROM ${NAMES.topic}`);
  const ofTopics = topics.flatMap(({ id }) => {
    const { tables, partitionPrefix } = topicNames(NAMES, id);
    return [...tables, partitionPrefix];
  });
  const rows = await select<{ name: string; full: string }>(
    db,
    `SELECT c.oid::regclass::text AS name, format('"%s".%s', nspname, relname) AS full
     FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
     WHERE relkind IN ('r', 'p') AND NOT relispartition AND nspname !~ '^(pg_|information_schema$)' ORDER BY 1`,
  );
  // A partition is no longer one between being detached and dropped.
  return rows.filter(({ full }) => !ofTopics.includes(full.replace(/(?<=_p)\d+(_v\d+_p\d+)?$/, ""))).map(({ name }) =>
    name
  );
}

export async function readTables(db: Queryable, except: readonly string[]): Promise<TableFrame[]> {
  const tables: TableFrame[] = [];
  for (const name of await tableNames(db)) {
    if (except.includes(name)) continue;
    // Values stay text, so that a large number keeps its digits.
    const [table] = await select<Omit<TableFrame, "name">>(
      db,
      `SELECT (SELECT count(*) FROM ${name}), ARRAY(
         SELECT (SELECT coalesce(json_agg(ARRAY[key, value::text]), '[]') FROM json_each(to_json(t.*)))
         FROM ${name} t LIMIT ${MAX_ROWS}) AS rows`,
    );
    tables.push({ name, ...table! });
  }
  return tables;
}
