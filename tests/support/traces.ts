type Query = (sql: string, params: string[]) => Promise<Record<string, string>[]>;

/** Each text that matches the pattern in any row of the schema. The catalog lists the tables, so a new one is searched too. */
export async function findTraces(query: Query, schema: string, pattern: string) {
  const tables = await query(
    `SELECT relname::text AS name FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
     WHERE nspname = $1::text AND relkind IN ('r', 'p') AND NOT relispartition ORDER BY relname`,
    [schema],
  );
  const searches = tables.map(({ name }) =>
    `SELECT DISTINCT '${name}' AS table, found[1] AS text
     FROM "${schema}"."${name}" whole, regexp_matches(whole::text, $1::text, 'g') found`
  );
  return await query(searches.join(" UNION ALL "), [pattern]) as { table: string; text: string }[];
}
