// Never run: the type check compiles this file, and fails if `native` loses its driver's type.

import type { PGlite, Transaction as PGliteTransaction } from "@electric-sql/pglite";
import type { NodePgDatabase } from "drizzle-orm/node-postgres";
import { pgTable, text } from "drizzle-orm/pg-core";
import type { PgliteDatabase } from "drizzle-orm/pglite";
import type { PostgresJsDatabase } from "drizzle-orm/postgres-js";
import type { Kysely } from "kysely";
import type { Pool, PoolClient } from "pg";
import { drizzleAdapter } from "pgtopic/drizzle";
import { kyselyAdapter } from "pgtopic/kysely";
import { pgAdapter } from "pgtopic/pg";
import { pgliteAdapter } from "pgtopic/pglite";
import { postgresAdapter } from "pgtopic/postgres";
import type { Sql, TransactionSql } from "postgres";
import type { Database, TransactionLike } from "../../../src/model/database.ts";

export function drivers(pglite: PGlite, sql: Sql, custom: Sql<{ bigint: bigint }>, pool: Pool): void {
  const onPglite = pgliteAdapter(pglite);
  const onPostgres = postgresAdapter(sql);
  const onCustom = postgresAdapter(custom);
  const onPg = pgAdapter(pool);
  onPglite satisfies Database<PGliteTransaction>;
  onPostgres satisfies Database<TransactionSql>;
  onCustom satisfies Database<TransactionSql<{ bigint: bigint }>>;
  onPg satisfies Database<PoolClient>;
  // @ts-expect-error: `native` is not `any`.
  onPg satisfies Database<string>;
}

export function txOptions(pglite: PGliteTransaction, sql: TransactionSql, client: PoolClient): TransactionLike[] {
  return [pglite, pgliteAdapter(pglite), postgresAdapter(sql), client];
}

const item = pgTable("item", { value: text().notNull() });
type Schema = { item: typeof item };

export function drizzle(a: PgliteDatabase<Schema>, b: PostgresJsDatabase<Schema>, c: NodePgDatabase<Schema>): void {
  drizzleAdapter(a).transaction((tx) => tx.native.query.item.findMany()) satisfies Promise<{ value: string }[]>;
  drizzleAdapter(b).transaction((tx) => tx.native.select().from(item)) satisfies Promise<{ value: string }[]>;
  // @ts-expect-error: the table has no such column.
  drizzleAdapter(c).transaction((tx) => tx.native.insert(item).values({ other: 1 }));
  c.transaction((tx) => (drizzleAdapter(tx) satisfies TransactionLike).query("SELECT 1"));
}

export async function kysely(db: Kysely<{ item: { value: string } }>, pool: Pool): Promise<void> {
  const database = kyselyAdapter(db, { driver: pgAdapter(pool) });
  database.transaction((tx) => tx.native.selectFrom("item").selectAll().execute()) satisfies Promise<
    { value: string }[]
  >;
  // @ts-expect-error: there is no such table.
  kyselyAdapter(db).transaction((tx) => tx.native.selectFrom("other").execute());
  db.transaction().execute((trx) => (kyselyAdapter(trx) satisfies TransactionLike).query("SELECT 1"));
  kyselyAdapter(await db.startTransaction().execute()) satisfies TransactionLike;
}
