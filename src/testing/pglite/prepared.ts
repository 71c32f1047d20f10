/**
 * Prepares statements, as postgres.js does on a server. PGlite parses and plans each one anew, in six exchanges with
 * Postgres, and in a short test that is much of the time.
 *
 * A statement on a test's own tables may find other columns in the next test, which Postgres refuses. So statements are
 * prepared between tests, when only those that need no such table are valid.
 */
import type * as Module from "@electric-sql/pglite";
import type { PGlite, Results } from "@electric-sql/pglite";

/** A topic takes about ten. */
const MAX_STATEMENTS = 1000;
const TEXT_OID = 25;

export function isText(params: unknown): params is (string | null)[] {
  return Array.isArray(params) && params.every((param) => param === null || typeof param === "string");
}

export class Prepared {
  readonly #pglite: PGlite;
  readonly #module: typeof Module;
  readonly #names = new Map<string, string>();
  readonly #candidates = new Set<string>();
  readonly #unfit = new Set<string>();
  #count = 0;

  constructor(pglite: PGlite, module: typeof Module) {
    this.#pglite = pglite;
    this.#module = module;
  }

  /** Is shown the tag with which Postgres ends each command, because a test may deallocate what was prepared. */
  notice(tag: string): void {
    if (tag === "DEALLOCATE ALL" || tag === "DISCARD ALL") this.#names.clear();
  }

  /** As PGlite's `query`, which it calls for a statement that is not prepared. */
  query<Row>(handle: Pick<PGlite, "query">, sql: string, params: (string | null)[]): Promise<Results<Row>> {
    const name = this.#names.get(sql);
    if (!name) {
      if (!this.#unfit.has(sql) && this.#candidates.size + this.#count < MAX_STATEMENTS) this.#candidates.add(sql);
      return handle.query<Row>(sql, params);
    }
    const { protocol: { serialize }, parse } = this.#module;
    return this.#pglite.runExclusive(async () => {
      const messages = await this.#exchange(
        serialize.bind({ statement: name, values: params }),
        serialize.describe({ type: "P" }),
        serialize.execute({}),
        serialize.sync(),
      );
      return parse.parseResults(messages, this.#pglite.parsers)[0] as Results<Row>;
    });
  }

  /** Call it when the database has been reset. */
  async prepareCandidates(): Promise<void> {
    const { serialize } = this.#module.protocol;
    if (this.#unfit.size > MAX_STATEMENTS) this.#unfit.clear();
    for (const sql of this.#candidates) {
      if (await this.#takesAndGivesText(sql).catch(() => false)) {
        const name = `pgtopic_${++this.#count}`;
        await this.#exchange(serialize.parse({ name, text: sql }), serialize.sync());
        this.#names.set(sql, name);
      } else this.#unfit.add(sql);
    }
    this.#candidates.clear();
  }

  /** As the library's statements do. Text needs no serializer. */
  async #takesAndGivesText(sql: string): Promise<boolean> {
    const { queryParams, resultFields } = await this.#pglite.describeQuery(sql);
    const values = [...queryParams, ...resultFields];
    return values.length > 0 && values.every(({ dataTypeID }) => dataTypeID === TEXT_OID);
  }

  #exchange(...parts: Uint8Array[]): Promise<Module.messages.BackendMessage[]> {
    const bytes = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
    let offset = 0;
    for (const part of parts) {
      bytes.set(part, offset);
      offset += part.length;
    }
    return this.#pglite.execProtocolStream(bytes, { syncToFs: false });
  }
}
