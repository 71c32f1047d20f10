// Checks that each part of the source imports only what the layout allows it to, and that no files
// import each other in a cycle. Imports of types count too.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join, posix } from "node:path";
import process from "node:process";
import ts from "typescript";
import { root } from "./bootstrap.mjs";

const DRIVERS = ["@electric-sql/pglite", "postgres", "pg", "drizzle-orm", "kysely"];
const CORE_PACKAGES = ["valibot", "@standard-schema/spec", "croner"];

/**
 * A part imports only from those above it here, or only `from` some. Its `packages` come on top of the core's, `types`
 * may be imported as types only, and an `application` may use any package and Node's modules.
 */
const PARTS = {
  "src/util/": {},
  "src/model/": {},
  "adapters/": { types: DRIVERS },
  "src/produce/": {},
  "src/consume/": {},
  "src/postgres/": {},
  "src/topics/": {},
  "src/groups/": {},
  "src/schedules/": {},
  "src/upkeep/": {},
  "src/observe/": {},
  "src/app/": {},
  "src/client": {},
  "mod.ts": {},
  "src/workflow/": { from: ["src/util/", "src/model/", "mod.ts"] },
  // Preact is bundled into the page, and is no dependency of the package.
  "src/dashboard/": { packages: ["preact"] },
  "src/http/": { packages: ["hono", "@valibot/to-json-schema"] },
  "src/remote/": {},
  "src/webhook/": {},
  "src/nats/": { packages: ["@nats-io/jetstream"], types: ["@nats-io/nats-core"] },
  "src/otel/": { packages: ["@opentelemetry/api"] },
  "src/testing/": { packages: ["@electric-sql/pglite"] },
  "playground/": { application: true },
  "src/cli/": { application: true },
};
const ORDER = Object.keys(PARTS);

/** It loads Node's modules by computed names, where they exist, so that its entry point still bundles for a browser. */
const NODE_TYPES_ALLOWED_IN = "src/testing/builtins.ts";

/** Test runners fake the global timers, so the library takes its own from this file. */
const TIMERS = "src/util/timers.ts";
const USES_GLOBAL_TIMERS = ["src/cli/", "src/dashboard/", "playground/", TIMERS];

const entryPoints = Object.entries(JSON.parse(readFileSync(join(root, "deno.json"), "utf8")).exports)
  .map(([name, path]) => ({ specifier: `pgtopic${name.slice(1)}`, path: posix.normalize(path) }));

function sourcesIn(directory) {
  if (!existsSync(join(root, directory))) return [];
  return readdirSync(join(root, directory), { withFileTypes: true }).flatMap((entry) => {
    const path = posix.join(directory, entry.name);
    if (entry.isDirectory()) return ["node_modules", "dist"].includes(entry.name) ? [] : sourcesIn(path);
    return /\.tsx?$/.test(path) ? [path] : [];
  });
}

function importsOf(file) {
  const source = ts.createSourceFile(file, readFileSync(join(root, file), "utf8"), ts.ScriptTarget.Latest);
  const found = [];
  function add(literal, typeOnly) {
    if (!literal || !ts.isStringLiteralLike(literal)) return;
    const line = source.getLineAndCharacterOfPosition(literal.getStart(source)).line + 1;
    found.push({ specifier: literal.text, typeOnly, line });
  }
  function visit(node) {
    if (ts.isImportDeclaration(node)) add(node.moduleSpecifier, node.importClause?.isTypeOnly);
    if (ts.isExportDeclaration(node)) add(node.moduleSpecifier, node.isTypeOnly);
    if (ts.isImportTypeNode(node)) add(node.argument.literal, true);
    if (ts.isCallExpression(node) && node.expression.kind === ts.SyntaxKind.ImportKeyword) {
      add(node.arguments[0], false);
    }
    ts.forEachChild(node, visit);
  }
  visit(source);
  return found;
}

function partOf(path) {
  return ORDER.find((part) => path.startsWith(part));
}

/** The file that an import names, or `undefined` for another package. */
function targetOf(file, specifier) {
  if (specifier.startsWith(".")) return posix.join(posix.dirname(file), specifier);
  return entryPoints.find((entry) => entry.specifier === specifier)?.path;
}

/** Searches depth first, and gives one cycle for each import that leads back to a file on the current path. */
function findCycles(imports) {
  const cycles = [];
  const visited = new Set();
  function visit(file, path) {
    if (path.includes(file)) return void cycles.push([...path.slice(path.indexOf(file)), file]);
    if (visited.has(file) || !imports.has(file)) return;
    visited.add(file);
    const targets = new Set(imports.get(file).map(({ specifier }) => targetOf(file, specifier)));
    for (const target of targets) visit(target, [...path, file]);
  }
  for (const file of imports.keys()) visit(file, []);
  return cycles;
}

/** Why the import is not allowed, or `undefined` if it is. */
function objection(file, { specifier, typeOnly }) {
  const part = partOf(file);
  const { packages = [], types = [], application, from } = PARTS[part];

  if (specifier.startsWith(".")) {
    const allowed = from ? [...from, part] : ORDER.slice(0, ORDER.indexOf(part) + 1);
    if (allowed.includes(partOf(targetOf(file, specifier)))) return undefined;
    return `${part} may import only from ${allowed.join(", ")}`;
  }

  const name = specifier.split("/", specifier.startsWith("@") ? 2 : 1).join("/");
  if (name === "pgtopic") {
    if (!application) return "the library's files import each other by relative path";
    return entryPoints.some((entry) => entry.specifier === specifier) ? undefined : "there is no such entry point";
  }
  if (application || CORE_PACKAGES.includes(name) || packages.includes(name)) return undefined;
  if (isBuiltin(specifier) && typeOnly && file === NODE_TYPES_ALLOWED_IN) return undefined;
  if (isBuiltin(specifier)) return `${part} may use only web-standard APIs`;
  if (types.includes(name)) return typeOnly ? undefined : `${part} may use a driver only through "import type"`;
  return `${part} may not depend on ${name}`;
}

function globalTimersIn(file) {
  if (USES_GLOBAL_TIMERS.some((path) => file.startsWith(path))) return [];
  const code = readFileSync(join(root, file), "utf8").replace(/^\s*(\/\/|\/?\*).*/gm, "");
  const used = new Set(code.match(/(?<![.\w])(set(Timeout|Interval|Immediate)(?=\()|performance(?=\.now))/g));
  if (/import \{[^}]*\bperformance\b/.test(code)) used.delete("performance");
  return [...used].map((name) => `${file}: uses the global ${name}. Import a timer or performance from ${TIMERS}`);
}

const files = [...["src", "adapters", "playground"].flatMap(sourcesIn), "mod.ts"]
  .filter((file) => existsSync(join(root, file)));
const imports = new Map(files.map((file) => [file, importsOf(file)]));
const problems = files.flatMap((file) => {
  if (!partOf(file)) {
    return [`${file}: belongs to no part of the layout. Move it, or add it to tools/check-imports.mjs`];
  }
  return imports.get(file).flatMap((found) => {
    const reason = objection(file, found);
    return reason ? [`${file}:${found.line}: imports "${found.specifier}", but ${reason}`] : [];
  });
});
problems.push(...files.flatMap(globalTimersIn));
for (const cycle of findCycles(imports)) problems.push(`Circular import: ${cycle.join(" -> ")}`);

if (problems.length > 0) {
  console.error(problems.join("\n"));
  process.exit(1);
}
console.log(`The imports of ${files.length} files follow the layout, with no cycle.`);
