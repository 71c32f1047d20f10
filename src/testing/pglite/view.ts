/** What a harness gives out as its PGlite: a view of the one that it was lent, which ends when it closes. */
import type { PGlite, QueryOptions, Results, Transaction } from "@electric-sql/pglite";
import { invalidArgument } from "../../model/errors.ts";
import { endlessLockWait, explainLockTimeout } from "../open-transaction.ts";
import type { Closer } from "../sandbox.ts";
import { isEndlessLockWait } from "./alarms.ts";
import type { Engine, NotificationListener } from "./engine.ts";
import { isText } from "./prepared.ts";
import { SCHEMA } from "./reset.ts";
import type { Turns } from "./turns.ts";

const IN_TURN = new Set<PropertyKey>(["sql", "exec", "describeQuery", "refreshArrayTypes"]);
/** These would get round the turns, or copy the tables that are kept for later tests. */
const REFUSED = /^(execProtocol|runExclusive|dumpDataDir|clone)/;

type Listener = (payload: string) => void;

export function viewOf(engine: Engine, turns: Turns, closer: Closer, close: () => Promise<void>): PGlite {
  const { pglite, prepared, realms, listeners: heardBy } = engine;
  const listeners = new Set<{ channel: string; callback: Listener }>();
  const globalListeners = new Set<NotificationListener>();

  const hear: NotificationListener = (channel, payload) => {
    // A listener's error is not the statement's.
    const later = (call: () => void): void => void Promise.resolve().then(call);
    for (const listener of listeners) if (listener.channel === channel) later(() => listener.callback(payload));
    for (const callback of globalListeners) later(() => callback(channel, payload));
  };
  heardBy.add(hear);
  closer.race(() => new Promise(() => {})).catch(() => heardBy.delete(hear));

  async function inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    closer.assertOpen();
    return await turns.take(work);
  }

  async function listen(channel: string, callback: Listener, tx?: Transaction): Promise<() => Promise<void>> {
    await (tx ?? view).exec(`LISTEN ${channel}`);
    listeners.add({ channel: channelName(channel), callback });
    return () => unlisten(channel, callback);
  }

  function unlisten(channel: string, callback?: Listener): Promise<void> {
    for (const each of listeners) {
      if (each.channel === channelName(channel) && (callback ?? each.callback) === each.callback) {
        listeners.delete(each);
      }
    }
    return Promise.resolve();
  }

  function translating<Args extends unknown[], Result>(
    send: (...args: Args) => Promise<Result>,
  ): (...args: Args) => Promise<Result> {
    return (...[sql, ...rest]) =>
      send(...[sql, ...realms.toPglite(rest)] as Args).then(realms.toTest, explainLockWait(sql));
  }

  function queryOn<Row>(
    handle: Pick<Transaction, "query" | "closed">,
    sql: string,
    params?: unknown[],
    options?: QueryOptions,
  ): Promise<Results<Row>> {
    const result = options || handle.closed || !isText(params)
      ? handle.query<Row>(sql, realms.toPglite(params), options)
      : prepared.query<Row>(handle, sql, realms.toPglite(params));
    return result.then(realms.toTest, explainLockWait(sql));
  }

  function transactionView(tx: Transaction): Transaction {
    return Object.assign(Object.create(tx) as Transaction, {
      query: async (sql: string, ...rest: []) => await queryOn(tx, sql, ...rest),
      exec: translating(tx.exec),
      sql: translating(tx.sql),
      listen: (channel: string, callback: Listener) => listen(channel, callback, tx),
    });
  }

  const own: Partial<PGlite> = {
    query: (...args) => inTurn(() => queryOn(pglite, ...args)),
    transaction: (fn) => inTurn(() => pglite.transaction((tx) => closer.race(() => fn(transactionView(tx))))),
    listen,
    unlisten,
    onNotification(callback): () => void {
      globalListeners.add(callback);
      return () => globalListeners.delete(callback);
    },
    offNotification: (callback) => void globalListeners.delete(callback),
    close,
    [Symbol.asyncDispose]: close,
    get closed(): boolean {
      return closer.closed;
    },
    get ready(): boolean {
      return !closer.closed;
    },
  };

  // A proxy, so that it passes for a PGlite with the libraries that ask.
  const view = new Proxy(pglite, {
    get(_, property): unknown {
      if (Object.hasOwn(own, property)) return Reflect.get(own, property);
      const member: unknown = Reflect.get(pglite, property);
      if (typeof member !== "function" || property === "constructor") return member;
      if (IN_TURN.has(property)) return (...args: unknown[]) => inTurn(() => translating(member.bind(pglite))(...args));
      return REFUSED.test(String(property)) ? () => refuse(String(property)) : member.bind(pglite);
    },
  });
  return view;
}

function explainLockWait(sql: unknown): (error: unknown) => never {
  return (error) => {
    throw isEndlessLockWait(error) ? endlessLockWait() : explainLockTimeout(error, String(sql), SCHEMA);
  };
}

/** As Postgres reads an identifier. */
function channelName(channel: string): string {
  return channel.startsWith('"') ? channel.slice(1, -1).replaceAll('""', '"') : channel.toLowerCase();
}

function refuse(method: string): never {
  throw invalidArgument(
    `harness.pglite has no ${method}, because later tests reuse its PGlite`,
    "Bring a PGlite of your own: createHarness({ database: pgliteAdapter(new PGlite()) }).",
  );
}
