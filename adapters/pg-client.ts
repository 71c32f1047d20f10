import type { Database, Queryable, Transaction } from "../src/model/database.ts";
import { fence, inSavepoint, transactionEnded } from "./fence.ts";
import { onlyInTransaction } from "./pg-transaction.ts";

export interface PgQueryable {
  // deno-lint-ignore no-explicit-any
  query(text: string, params?: any[]): Promise<{ rows: unknown[]; command?: string }>;
}

/** What pgtopic uses of a client that was checked out of a node-postgres pool. */
export interface PgClient extends PgQueryable {
  release(destroy?: boolean): void;
  on(event: "error", listener: () => void): unknown;
  removeListener(event: "error", listener: () => void): unknown;
  getTransactionStatus?(): string | null;
}

export function queryOn(handle: PgQueryable): Queryable["query"] {
  return <Row>(text: string, params?: unknown[]) =>
    handle.query(text, params).catch(rethrowWithCode) as Promise<{ rows: Row[] }>;
}

export function adaptClient<Client extends PgClient>(native: Client): Transaction<Client> {
  const query = queryOn(native);
  return { native, query, script: query };
}

/** Adapts a client whose transaction the caller has begun, and will end without notice. */
export function adaptOpenTransaction<Client extends PgClient>(client: Client): Database<Client> {
  // The pool gives a client a new `release` at each checkout, which distinguishes this transaction from the next
  // borrower's.
  const { release } = client;
  const native = fence(client, () => client.release === release);
  return {
    capabilities: { listen: false, embedded: false, inTransaction: true },
    ...adaptGuarded(native),
    transaction: (fn) => inSavepoint(native, adaptGuarded, fn),
  };
}

function adaptGuarded<Client extends PgClient>(native: Client): Transaction<Client> {
  return { native, query: queryOn(onlyInTransaction(native, transactionEnded) as PgQueryable) };
}

const LOST_CONNECTION =
  /^Connection terminated|is not queryable$|^Query read timeout$|^timeout (expired|exceeded when trying to connect)/;

/** node-postgres reports a lost connection by message alone. This gives it SQLSTATE 08006, `connection_failure`. */
export function rethrowWithCode(error: unknown): never {
  if (error instanceof Error && !("code" in error) && LOST_CONNECTION.test(error.message)) {
    Object.assign(error, { code: "08006" });
  }
  throw error;
}
