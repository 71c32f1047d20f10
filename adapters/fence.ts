import type { Transaction } from "../src/model/database.ts";

/** Has SQLSTATE 25P01, `no_active_sql_transaction`. */
export function transactionEnded(): Error {
  const message = "The transaction has ended, so the statement was not sent. Await every statement before returning.";
  return Object.assign(new Error(message), { code: "25P01" });
}

/** Has SQLSTATE 25P02, `in_failed_sql_transaction`. */
export function notCommitted(): Error {
  const message = "The transaction was rolled back instead of committed: a statement in it failed or rolled it back.";
  return Object.assign(new Error(message), { code: "25P02" });
}

const SENDING_METHODS = new Set<PropertyKey>(["query", "sql", "exec", "listen", "rollback"]);

/**
 * A view of a PGlite or node-postgres handle that refuses statements once `isOpen` turns false. A handler can outlive
 * its transaction, and its late writes must not land in whatever the connection does next.
 */
export function fence<Handle extends object>(handle: Handle, isOpen: () => boolean): Handle {
  return new Proxy(handle, {
    get(target, property): unknown {
      const member: unknown = Reflect.get(target, property);
      if (typeof member !== "function" || !SENDING_METHODS.has(property)) return member;
      return (...args: unknown[]): unknown => isOpen() ? member.apply(target, args) : refuse(property, args);
    },
  });
}

/** node-postgres also takes a callback or a cursor, and a rejected promise would then be unhandled. */
function refuse(method: PropertyKey, args: unknown[]): Promise<never> | void {
  const callback = args.at(-1);
  if (method === "query" && typeof callback === "function") return queueMicrotask(() => callback(transactionEnded()));
  if (Object(args[0]).submit) throw transactionEnded();
  return Promise.reject(transactionEnded());
}

let savepointCount = 0;

/** Runs `fn` in a savepoint, with a handle of its own that ends with the savepoint. */
export async function inSavepoint<Handle extends object, Native, Result>(
  handle: Handle,
  adapt: (handle: Handle) => Transaction<Native>,
  fn: (tx: Transaction<Native>) => Promise<Result>,
): Promise<Result> {
  const outer = adapt(handle);
  // With a shared name, rolling back while an inner savepoint is still open would stop at the inner one.
  const name = `pgtopic_nested_${++savepointCount}`;
  let open = true;
  await outer.query(`SAVEPOINT ${name}`);
  try {
    const result = await fn(adapt(fence(handle, () => open)));
    open = false;
    await outer.query(`RELEASE ${name}`);
    return result;
  } catch (error) {
    open = false;
    // These fail only when the enclosing transaction is lost as well, and `error` says more about why.
    await outer.query(`ROLLBACK TO ${name}`).then(() => outer.query(`RELEASE ${name}`)).catch(() => {});
    throw error;
  }
}
