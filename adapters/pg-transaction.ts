/** A node-postgres client runs a statement whether or not it is in a transaction, and outside one that commits at once. */
import type { TransactionLike } from "../src/model/database.ts";

interface PgClient extends TransactionLike {
  /** From 8.21. */
  getTransactionStatus?(): string | null;
  /** pg-native has neither of these. */
  readyForQuery?: boolean;
  connection?: { on(event: "readyForQuery", listener: (message: { status: string }) => void): unknown };
}

interface Watch {
  /** As the server last gave it: "I" outside a transaction. */
  status?: string;
  /** Settles when the last guarded statement has. */
  turn: Promise<unknown>;
}

const watches = new WeakMap<object, Watch>();

function watch(client: PgClient): Watch {
  const key = client.connection ?? client;
  if (!watches.has(key)) {
    const created: Watch = { turn: Promise.resolve() };
    if (!client.getTransactionStatus) client.connection?.on("readyForQuery", ({ status }) => created.status = status);
    watches.set(key, created);
  }
  return watches.get(key)!;
}

/** Sends each statement only if the client is in a transaction, and otherwise rejects with `refusal()`. */
export function onlyInTransaction(handle: TransactionLike, refusal: () => Error): TransactionLike {
  const client = handle as PgClient;
  const watched = watch(client);
  const status = (): string | null | undefined => client.getTransactionStatus?.() ?? watched.status;

  async function send(text: string, params?: unknown[]): Promise<{ rows: unknown[] }> {
    // The status is stale while a BEGIN or a ROLLBACK is under way, and unknown until the first reply that is watched.
    // An empty statement waits for both.
    if (client.connection && !status()) await client.query("");
    while (client.readyForQuery === false) await client.query("");
    if (status() === "I") await client.query("");
    if (status() === "I") throw refusal();
    return await client.query(text, params);
  }

  return {
    query(text, params) {
      const result = watched.turn.then(() => send(text, params));
      watched.turn = result.then(() => {}, () => {});
      return result;
    },
  };
}
