import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { SECTIONS } from "./cases.mjs";
import { CONTENDERS } from "./rows.mjs";
import { cache } from "./setup.mjs";

export const USAGE = `Usage: npm run bench -- [name ...] [options]

A name is a section, a case, a row, or all. Default: headline.
Sections: ${Object.keys(SECTIONS).join(", ")}.

  --list            show every name
  --only A,B        run only these of ${CONTENDERS.join(", ")}
  --runs N          runs of each contender. Default: 1 to 5, by section
  --scale X         multiply every count and duration. Default 1
  --driver NAME     pgtopic's driver: postgres (postgres.js, the default) or pg (node-postgres)
  --side-by-side    run the vacuum case's contenders at the same time
  --profile         write CPU profiles of pgtopic's measured stages, and save no figures
  --baseline DIR    compare pgtopic with the checkout in DIR, in the same rounds, and save no figures
  --out DIR         where results.json, tables.md and the charts go. Default tests/bench/.cache/results
  --page FILE       also put the tables between this page's <!-- bench:SECTION --> and <!-- /bench --> marks
  --report          measure nothing, and write the tables and the chart again from results.json
  --smoke           check in a few seconds, with no peers, that the benchmark works`;

const SMOKE = {
  names: [
    "backlog",
    "callers",
    "fan-out",
    "wake",
    "failures",
    "failing-keys",
    "http",
    "round-trips",
    "poll",
    "register",
    "sustained",
  ],
  values: { only: "pgtopic,sql", runs: "1", scale: "0.01", out: join(cache, "smoke") },
};

export function parseOptions(args) {
  const typed = (type, names) => names.map((name) => [name, { type }]);
  const { positionals, values: given } = parseArgs({
    args,
    allowPositionals: true,
    options: Object.fromEntries([
      ...typed("string", ["only", "runs", "scale", "driver", "out", "page", "baseline"]),
      ...typed("boolean", ["help", "list", "side-by-side", "profile", "report", "smoke"]),
    ]),
  });
  const values = { ...given.smoke && SMOKE.values, ...given };
  const options = {
    ...values,
    names: positionals.length > 0 ? positionals : given.smoke ? SMOKE.names : ["headline"],
    only: values.only?.split(",") ?? CONTENDERS,
    runs: values.runs === undefined ? undefined : Number(values.runs),
    scale: Number(values.scale ?? 1),
    driver: values.driver ?? "postgres",
    baseline: values.baseline === undefined ? undefined : resolve(values.baseline),
    out: resolve(values.out ?? join(cache, "results")),
  };
  const { only, runs = 1, scale, driver, baseline } = options;
  if (!only.every((name) => CONTENDERS.includes(name))) throw new Error(`--only takes ${CONTENDERS.join(", ")}.`);
  if (!Number.isInteger(runs) || runs < 1) throw new Error("--runs takes a whole number, 1 or more.");
  if (!Number.isFinite(scale) || scale <= 0) throw new Error("--scale takes a number above 0.");
  if (!["postgres", "pg"].includes(driver)) throw new Error("--driver takes postgres or pg.");
  if (baseline && !existsSync(join(baseline, "deno.json"))) {
    throw new Error(`--baseline takes a checkout of pgtopic, but ${baseline} has no deno.json.`);
  }
  return options;
}
