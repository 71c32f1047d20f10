/** postgres.js 3.4. Unlike 4, it lets a transaction's handle send statements after the end, on whatever runs there then. */
import type { Sql, TransactionSql } from "postgres";
import type { Database, Queryable } from "../src/model/database.ts";
import { transactionEnded } from "./fence.ts";
import { queryOn } from "./postgres-query.ts";
import { inScope, type Scope, type Transactor } from "./scope.ts";

const SENDING_METHODS = new Set<PropertyKey>(["unsafe", "file", "notify", "savepoint"]);

/** By the handles that this file has given out. */
const scopes = new WeakMap<object, Scope>();

export function adaptPool3(sql: Sql): Pick<Database<TransactionSql>, "query" | "transaction"> {
  return {
    // It takes no signal: a cancel request that cannot connect is an unhandled rejection.
    query: queryOn(sql),
    transaction: (fn, options) => inScope({ begin: (body) => sql.begin(body), adapt, isPostgresJs: true }, fn, options),
  };
}

export function adaptTransaction3(sql: TransactionSql): Pick<Database<TransactionSql>, "query" | "transaction"> {
  const parent = scopes.get(sql);
  return {
    query: parent ? queryOn(sql) : onlyInTransaction(sql),
    transaction: (fn) =>
      inScope({ begin: (body) => sql.savepoint(body), adapt, within: { scope: parent }, isPostgresJs: true }, fn),
  };
}

const adapt: Transactor<TransactionSql, TransactionSql>["adapt"] = (sql, scope) => {
  // A rejected promise will not do as a refusal, because callers go on to use a query's methods.
  const guarded = (method: unknown, args: unknown[]): unknown => {
    if (!scope.isOpen) throw transactionEnded();
    return Reflect.apply(method as () => unknown, sql, args);
  };
  const native: TransactionSql = new Proxy(sql, {
    apply: (_sql, _this, args) => guarded(sql, args),
    get(_sql, property): unknown {
      const member: unknown = Reflect.get(sql, property);
      if (!SENDING_METHODS.has(property)) return member;
      return (...args: unknown[]) => property === "savepoint" ? savepoint(args) : guarded(member, args);
    },
  });

  /** Gives a savepoint's callback a guarded handle too. */
  function savepoint(args: unknown[]): unknown {
    const fn = args.at(-1);
    if (typeof fn !== "function") return guarded(sql.savepoint, args);
    return inScope({
      begin: (body) => guarded(sql.savepoint, [...args.slice(0, -1), body]) as Promise<unknown>,
      adapt,
      within: { scope },
      isPostgresJs: true,
    }, async (inner) => {
      const result = fn(inner.native);
      return await (Array.isArray(result) ? Promise.all(result) : result);
    });
  }

  scopes.set(native, scope);
  return { native, query: queryOn(sql), script: (text) => sql.unsafe(text).simple().execute() };
};

/**
 * The driver does not tell when the caller's transaction has ended, so the server has to. A transaction-local setting
 * is pipelined ahead of the statement, whose parameters depend on it: outside a transaction it is empty again by then.
 */
function onlyInTransaction(sql: TransactionSql): Queryable["query"] {
  const query = queryOn(sql);
  return async <Row>(text: string, params?: unknown[]) => {
    const guarded = text.replace(
      /\$\d+::text\b(?!\s*\[)/g,
      "(CASE WHEN current_setting('pgtopic.in_transaction')::boolean THEN $& END)",
    );
    if (guarded === text) return await query<Row>(text, params);
    const [, result] = await Promise.all([
      query("SELECT set_config('pgtopic.in_transaction', 'on', true)"),
      query<Row>(guarded, params).catch((error: unknown) => {
        const { routine, message } = Object(error);
        throw routine === "boolin" && message.includes('""') ? transactionEnded() : error;
      }),
    ]);
    return result;
  };
}
