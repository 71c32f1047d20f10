/**
 * Loads PGlite. Jest runs each test file in a `node:vm` context that refuses `import()`, which PGlite needs. So in
 * such a context PGlite is loaded in the process's main realm, and values are copied as they cross.
 */
import type * as Module from "@electric-sql/pglite";
import { isDate, kindOf } from "../../util/kinds.ts";
import { builtin, type Global, hasBuiltins } from "../builtins.ts";
import { HarnessError } from "../errors.ts";

export interface Realms {
  /** For parameters, whose types PGlite checks with `instanceof`. */
  toPglite<Value>(value: Value): Value;
  /** For results, whose prototypes a strict assertion compares. */
  toTest<Value>(value: Value): Value;
}

export interface Loaded {
  module: typeof Module;
  realms: Realms;
}

export async function loadPglite(): Promise<Loaded> {
  const main: Global = hasBuiltins() ? (await builtin("vm")).runInThisContext("globalThis") : globalThis;
  try {
    const modules = main.Object === Object ? undefined : main.process.getBuiltinModule?.("node:module");
    if (!modules) return { module: await import("@electric-sql/pglite"), realms: { toPglite: same, toTest: same } };
    return {
      module: modules.createRequire(import.meta.url)("@electric-sql/pglite"),
      realms: { toPglite: copierTo(main), toTest: copierTo(globalThis) },
    };
  } catch (cause) {
    throw new HarnessError(
      "createHarness cannot load PGlite. Run `npm install --save-dev @electric-sql/pglite`, or pass { database }. " +
        "Under Jest it needs Node 20.16 or later.",
      { cause },
    );
  }
}

function same<Value>(value: Value): Value {
  return value;
}

/** Copies the kinds of value that PGlite reads and writes. An instance of any other class passes as it is. */
function copierTo(realm: Global): <Value>(value: Value) => Value {
  function copy(value: unknown): unknown {
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return realm.Array.from(value, copy);
    if (isDate(value)) return new realm.Date(value.getTime());
    if (kindOf(value) === "Uint8Array") {
      return value instanceof realm.Uint8Array ? value : new realm.Uint8Array(value as Uint8Array);
    }
    if (Object.getPrototypeOf(Object.getPrototypeOf(value) ?? {}) !== null) return value;
    return realm.Object.fromEntries(Object.entries(value).map(([key, each]) => [key, copy(each)]));
  }
  return copy as <Value>(value: Value) => Value;
}
