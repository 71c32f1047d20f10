/** For an adapter that declares `transactions: false`. */
import { isThenable } from "../util/kinds.ts";
import { PgTopicError } from "./errors.ts";

export class TransactionNeeded extends PgTopicError {
  constructor(feature: string) {
    super("INVALID_ARGUMENT", `${feature} needs a transaction, and this client's driver has none`, {
      hint: "Use the command line, or a client that has a connection. On Neon that is pgAdapter(new Pool(…)), with " +
        "the Pool of @neondatabase/serverless.",
    });
  }
}

/** Copies an object of methods, so that a refusal names the method that the user called. */
export function namingRefusals<Methods extends object>(methods: Methods, path: string): Methods {
  const named = Object.entries(methods).map(([name, member]) => {
    if (typeof member !== "function") return [name, namingRefusals(member, `${name}.`)];
    return [name, (...args: unknown[]) => {
      const result: unknown = member(...args);
      return !isThenable(result) ? result : result.then(undefined, (error: unknown) => {
        const refused = [error, Object(error).cause].some((each) => each instanceof TransactionNeeded);
        throw refused ? new TransactionNeeded(path + name) : error;
      });
    }];
  });
  return { ...methods, ...Object.fromEntries(named) };
}
