import type { Database, Queryable } from "../src/model/database.ts";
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
  if (!Object(prisma).$connect) return adaptOrmTransaction(prisma, queryOn(prisma));
  // Prisma 6.14 removed it.
  expectVersion(!Object(prisma).$use, "prismaAdapter", "Prisma 6.16");
  const client = prisma as unknown as PrismaClient<Client>;
  return adaptOrm<PrismaTransaction<Client>>({
    query: queryOn(prisma),
    transaction: (fn, call) =>
      inScope(
        {
          begin: (body) => client.$transaction(body, NO_LIMITS).catch(rethrow),
          adapt: (tx: Client) => ({ native: tx, query: queryOn(tx) }),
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
