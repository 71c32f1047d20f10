import type { Database, Queryable } from "../src/model/database.ts";
import { invalidArgument } from "../src/model/errors.ts";
import { expectMethods, expectVersion } from "./expect.ts";
import { adaptOrm, adaptOrmTransaction, type OrmOptions } from "./orm.ts";
import { rethrowWithCode } from "./pg-client.ts";
import { inScope } from "./scope.ts";

/** What pgtopic uses of a Prisma client or of one of its interactive transactions. */
export interface PrismaQueryable {
  $queryRawUnsafe(query: string, ...values: unknown[]): PromiseLike<unknown>;
}

/** The type that `$transaction` gives its callback. */
export type PrismaTransaction<Client> = Omit<Client, "$connect" | "$disconnect" | "$on" | "$use" | "$extends">;

interface PrismaClient<Native> extends PrismaQueryable {
  $transaction(fn: (tx: Native) => Promise<void>, options: { maxWait: number; timeout: number }): Promise<unknown>;
}

/** Prisma would end a transaction after five seconds. pgtopic has limits of its own, such as a handler's `timeout`. */
const NO_LIMITS = { maxWait: 2 ** 31 - 1, timeout: 2 ** 31 - 1 };

/** For the errors that Prisma reports without the server's code. */
const SQLSTATES: Record<string, string> = {
  AuthenticationFailed: "28P01",
  ConnectionClosed: "08006",
  DatabaseNotReachable: "08001",
  SocketTimeout: "08006",
  P1001: "08001",
  P1002: "08001",
  P1008: "08006",
  P1017: "08006",
  P2024: "53300",
  P2028: "25P01",
  P2034: "40001",
  P2037: "53300",
};

/**
 * Adapts a Prisma client on Postgres or PGlite, or one of its interactive transactions. `tx.native` is a Prisma
 * transaction, and `prismaAdapter(tx)` fits a `tx` option.
 */
export function prismaAdapter<Client extends PrismaQueryable>(
  prisma: Client,
  options?: OrmOptions,
): Database<PrismaTransaction<Client>> {
  expectMethods(prisma, ["$queryRawUnsafe"], "prismaAdapter takes a PrismaClient, or one of its transactions");
  if (!Object(prisma).$connect) return adaptOrmTransaction(prisma, queryIn(prisma));
  // Prisma 6.14 removed it.
  expectVersion(!Object(prisma).$use, "prismaAdapter", "Prisma 6.16");
  const client = prisma as unknown as PrismaClient<Client>;
  return adaptOrm<PrismaTransaction<Client>>({
    query: queryOn(prisma),
    transaction: (fn, call) =>
      inScope(
        {
          begin: (body) => client.$transaction(body, NO_LIMITS).catch(rethrow),
          adapt: (tx: Client) => ({ native: tx, query: queryIn(tx) }),
        },
        fn,
        call,
      ),
  }, options);
}

function queryOn(prisma: PrismaQueryable): Queryable["query"] {
  return async <Row>(text: string, params: unknown[] = []) => ({
    rows: await prisma.$queryRawUnsafe(text, ...params).then(undefined, rethrow) as Row[],
  });
}

/** By transaction, since an application adapts the same one for each call. */
const checks = new WeakMap<PrismaQueryable, Promise<void>>();

/** An extension can send a transaction's statements in transactions of its own, where they outlive a rollback. */
function queryIn(tx: PrismaQueryable): Queryable["query"] {
  const query = queryOn(tx);
  // The field is private. If it goes, every transaction is checked.
  if (Object(tx)._extensions?.isEmpty?.()) return query;
  return async <Row>(text: string, params?: unknown[]) => {
    if (!checks.has(tx)) checks.set(tx, assertOneTransaction(query));
    await checks.get(tx);
    return await query<Row>(text, params);
  };
}

/** A savepoint takes no snapshot, so the transaction can still choose its isolation level. */
async function assertOneTransaction(query: Queryable["query"]): Promise<void> {
  await query("SAVEPOINT pgtopic_check");
  await query("RELEASE pgtopic_check").catch((error: unknown) => {
    if (Object(error).code !== "3B001") throw error;
    throw invalidArgument(
      "A Prisma extension runs this transaction's raw queries outside it, so nothing was written",
      "Limit the extension to $allModels, or begin the transaction on a client without it.",
    );
  });
}

/** Prisma has codes of its own, and keeps the server's in one of several places. */
function rethrow(error: unknown): never {
  const { code, errorCode, meta, cause } = Object(error);
  const driver = Object((meta?.driverAdapterError ?? { cause }).cause);
  const sqlstate = driver.originalCode ?? SQLSTATES[driver.kind] ?? meta?.code ?? SQLSTATES[code ?? errorCode];
  if (!sqlstate) rethrowWithCode(error);
  const message = driver.originalMessage ?? meta?.message ?? String(Object(error).message).trim().split("\n").at(-1);
  throw Object.assign(new Error(message, { cause: error }), { code: sqlstate });
}

export type { OrmOptions };
