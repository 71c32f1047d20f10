/** A name's lock is an advisory lock on its hash. This finds the name among those that the connections have sent. */
import { select } from "../src/postgres/sql.ts";
import type { AdvisoryLock, Backend } from "./backend/backend.ts";

const MAX_CANDIDATES = 500;
/** Longer than any name with its prefix. */
const MAX_CHARS = 1000;

/** An item of an array parameter, or a string constant. */
const QUOTED = /"((?:[^"\\]|\\.)*)"|'((?:[^']|'')*)'/g;

export class LockNames {
  readonly #backend: Backend;
  readonly #prefix: string;
  /** The most recent last. */
  readonly #candidates = new Set<string>();
  readonly #names = new Map<string, string>();

  constructor(backend: Backend, schema: string) {
    this.#backend = backend;
    this.#prefix = `pgtopic:${schema}:topic:`;
  }

  /** Call it before the statement is sent, because it may wait for its lock. */
  hear(text: string, params: unknown[] = []): void {
    const given = params.flat().map(String).filter(({ length }) => length <= 4 * MAX_CHARS);
    const quoted = [text, ...given].flatMap((each) => [...each.matchAll(QUOTED)])
      .map(([, item, constant]) => item?.replace(/\\(.)/g, "$1") ?? constant!.replaceAll("''", "'"));
    for (const each of [...quoted, ...given]) {
      if (each.length > MAX_CHARS || each.includes("\0")) continue;
      const name = each.startsWith(this.#prefix) ? each.slice(this.#prefix.length) : each;
      this.#candidates.delete(name);
      this.#candidates.add(name);
    }
    for (const name of [...this.#candidates].slice(0, -MAX_CANDIDATES)) this.#candidates.delete(name);
  }

  /** By connection. A lock that is on no name is called by its key. */
  async locks(): Promise<(AdvisoryLock & { name: string })[]> {
    const locks = await this.#backend.locks();
    const unnamed = locks.map(({ key }) => key).filter((key) => !this.#names.has(key));
    const found = unnamed.length === 0 ? [] : await select<{ key: string; name: string }>(
      this.#backend.database,
      `SELECT key::text, name FROM unnest($1::text[]) name, hashtextextended($2 || name, 0) key
       WHERE key = ANY ($3::bigint[])`,
      [[...this.#candidates], this.#prefix, unnamed],
    );
    for (const { key, name } of found) this.#names.set(key, name);
    return locks.map((lock) => ({ ...lock, name: this.#names.get(lock.key) ?? `key ${lock.key}` })).sort((a, b) =>
      a.connection.localeCompare(b.connection) || +b.granted - +a.granted || a.name.localeCompare(b.name)
    );
  }
}
