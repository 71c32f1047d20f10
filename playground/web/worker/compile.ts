/** Turns a scenario's TypeScript into a function, keeping its line numbers. */
import { parse } from "acorn";
import * as hono from "hono";
import * as pgtopic from "pgtopic";
import * as router from "pgtopic/hono";
import * as remote from "pgtopic/remote";
import * as webhook from "pgtopic/webhook";
import * as workflow from "pgtopic/workflow";
import { transform } from "sucrase";
import * as valibot from "valibot";
import type { Scenario } from "../../stage.ts";
import { findMistake, type ParseError } from "./syntax.ts";

const MODULES = new Map<string, unknown>(Object.entries({
  pgtopic,
  "pgtopic/hono": router,
  "pgtopic/remote": remote,
  "pgtopic/webhook": webhook,
  "pgtopic/workflow": workflow,
  hono,
  valibot,
}));

/** The name under which its lines appear in stack traces. */
const FILE = "edited-scenario.ts";

/** Runs the source's top level, with `log` as every method of its `console`. */
export function compile(source: string, log: (...values: unknown[]) => void): Pick<Scenario, "default"> {
  const code = toJavaScript(source);
  // `new Function` would add lines above the code.
  const load = (0, eval)(`(function (exports, require, console) {${code}\n})\n//# sourceURL=${FILE}`);
  const exports: { default?: unknown } = {};
  load(exports, importModule, new Proxy({}, { get: () => log }));
  if (typeof exports.default !== "function") {
    throw new Error("There is nothing to run. Add: export default async function (stage) { … }");
  }
  return exports as Pick<Scenario, "default">;
}

function toJavaScript(source: string): string {
  try {
    const { code } = transform(source, { transforms: ["typescript", "imports"], disableESTransforms: true });
    // Sucrase lets some errors pass, such as a name that is declared twice, and `eval` gives no line for them.
    parse(code, { ecmaVersion: "latest" });
    return code;
  } catch (error) {
    if (!(error instanceof SyntaxError && "loc" in error)) throw error;
    const { line, text } = findMistake(source, error as ParseError);
    throw Object.assign(new SyntaxError(text), { stack: `${FILE}:${line}` });
  }
}

function importModule(name: string): unknown {
  if (MODULES.has(name)) return MODULES.get(name);
  throw new Error(`Cannot import "${name}" in the browser. These can be imported: ${[...MODULES.keys()].join(", ")}`);
}

/** The innermost line of the scenario in a stack trace. */
export function lineIn({ stack }: { stack?: string }): number | undefined {
  const line = stack?.split(`${FILE}:`)[1]?.match(/^\d+/)?.[0];
  return line === undefined ? undefined : Number(line);
}
