/**
 * Neon's HTTP driver, which sends each statement as a request of its own. It has no interactive transactions.
 *
 * @module
 */
import type { CallOptions, Database } from "../src/model/database.ts";
import { TransactionNeeded } from "../src/model/transaction-needed.ts";
import { expectMethods, expectVersion } from "./expect.ts";

/** What pgtopic uses of the function that `neon(url)` returns. */
export interface NeonSql {
  query(
    text: string,
    params: unknown[],
    options: { arrayMode: false; fullResults: true; fetchOptions: CallOptions },
  ): PromiseLike<{ rows: unknown[] }>;
}

export function neonAdapter(sql: NeonSql): Database<never> {
  const wanted = "neonAdapter takes what neon(url) returns. For Neon's Pool, use pgAdapter";
  expectMethods(typeof sql === "function" ? sql : undefined, ["transaction"], wanted);
  expectVersion(typeof sql.query === "function", "neonAdapter", "@neondatabase/serverless 1.0");
  return {
    // Enumerable, unlike other adapters': a wrapper that lost it would be taken to have transactions.
    capabilities: { listen: false, embedded: false, inTransaction: false, transactions: false },
    async query<Row>(text: string, params: unknown[] = [], { signal }: CallOptions = {}): Promise<{ rows: Row[] }> {
      const options = { arrayMode: false, fullResults: true, fetchOptions: signal ? { signal } : {} } as const;
      try {
        return await sql.query(text, params, options) as { rows: Row[] };
      } catch (error) {
        throw withOutageCode(error);
      }
    },
    transaction: () => Promise.reject(new TransactionNeeded("This call")),
  };
}

/** The driver wraps a failure to connect, but not that of reading a reply which was cut short. */
function withOutageCode(error: unknown): unknown {
  const { name, message, code } = Object(error) as Error & { code?: string };
  // An empty code marks an error of the proxy's own, such as a lost connection. Over a socket it sends those as XX000.
  if (name === "NeonDbError") return code === "" ? Object.assign(error as Error, { code: "XX000" }) : error;
  return Object.assign(new Error(`The reply was cut short: ${message}`, { cause: error }), { code: "08006" });
}
