import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import postgres from "postgres";
import { root } from "../../tools/bootstrap.mjs";
import { startPostgres } from "../../tools/postgres.mjs";
import { compareTwins, comparisonTable, withTwins } from "./baseline.mjs";
import { defineCases, SECTIONS, selectCases } from "./cases.mjs";
import { parseOptions, USAGE } from "./options.mjs";
import { summarize } from "./profile.mjs";
import { mergeRows, toRows } from "./report/results.mjs";
import { markdown } from "./report/tables.mjs";
import { writeReport } from "./report/write.mjs";
import { PEERS } from "./rows.mjs";
import { runCase } from "./run-case.mjs";
import {
  buildCommandLine,
  buildPgtopic,
  cache,
  chooseNode,
  describeEnvironment,
  installPeers,
  PEERS_NODE,
  runsPeers,
} from "./setup.mjs";

// Otherwise a checkpoint would fall into some runs and not into others.
const RARE_CHECKPOINTS = { max_wal_size: "8GB", checkpoint_timeout: "1h" };

export async function main(args) {
  const options = parseOptions(args);
  const cases = defineCases(options.scale, options.smoke);
  if (options.help) return console.log(USAGE);
  if (options.list) return console.log(list(cases));
  if (options.report) return writeReport(options.out, options.page);

  let selected = selectCases(cases, options.names, options.only);
  const node = options.smoke ? process.execPath : chooseNode();
  const problems = [];
  let skipped;
  if (selected.some(({ sides }) => sides.some(({ contender }) => PEERS.includes(contender)))) {
    if (runsPeers(node)) installPeers();
    else {
      skipped = `SKIPPED: ${PEERS.join(", ")}, and every ratio to them. They need Node ${PEERS_NODE} or later: ` +
        "run with it, name one in BENCH_NODE, or put micromamba on PATH.";
      console.error(skipped);
      selected = selectCases(cases, options.names, options.only.filter((name) => !PEERS.includes(name)));
    }
  }
  if (selected.length === 0) throw new Error("None of these contenders takes part in these cases.");
  const withTesting = selected.some(({ section }) => section === "harness");
  await buildPgtopic(root, "pgtopic", withTesting);
  if (options.baseline) {
    await buildPgtopic(options.baseline, "baseline", withTesting).catch((error) => {
      throw new Error(`${options.baseline} does not build. Run node tools/install.mjs there.\n${error.message}`);
    });
    selected = selected.map(withTwins);
  }
  if (selected.some(({ section }) => section === "interfaces")) {
    buildCommandLine(root, "pgtopic");
    if (options.baseline) buildCommandLine(options.baseline, "baseline");
  }

  const profiles = options.profile ? join(cache, "profiles") : undefined;
  if (profiles) rmSync(profiles, { recursive: true, force: true });
  const saves = !profiles && !options.baseline;
  mkdirSync(profiles ?? options.out, { recursive: true });

  const server = await startPostgres();
  const sql = postgres(server.url, { max: 1 });
  const [{ server_version: version }] = await sql`SHOW server_version`;
  const environment = describeEnvironment({ node, driver: options.driver, postgres: version.split(" ")[0] });
  const bench = {
    sql,
    url: server.url,
    node,
    profiles,
    driver: options.driver,
    sideBySide: options["side-by-side"],
    fail(problem) {
      problems.push(`FAILED: ${problem}`);
      console.error(problems.at(-1));
    },
    uncapped: options.runs !== undefined,
    timeoutMs: 60_000 + Math.round(540_000 * options.scale),
  };
  const order = cases.flatMap((each) => each.rows.map((row) => row.name));
  const rows = [];
  const comparisons = [];
  for (const each of selected) {
    await setCheckpoints(sql, each.defaultCheckpoints);
    const samples = await runCase(bench, each, options.runs ?? SECTIONS[each.section].runs);
    const own = toRows(each, samples, { scale: options.scale, date: new Date().toISOString(), environment });
    if (each.fixedRate && bench.sideBySide) own[0]?.notes.push("The contenders ran at the same time, on one server.");
    rows.push(...own);
    comparisons.push(...compareTwins(each, samples));
    // After each case, so that an interrupted run keeps what it has measured.
    if (saves) mergeRows(join(options.out, "results.json"), own, order);
  }
  await sql.end();
  await server.destroy();

  if (rows.length > 0) console.log(`\n${markdown(rows)}`);
  if (options.baseline) console.log(comparisonTable(options.baseline, comparisons));
  if (profiles) {
    for (const file of readdirSync(profiles)) {
      console.log(`${join(profiles, file)}\n${summarize(join(profiles, file))}\n`);
    }
  } else if (saves && rows.length > 0) {
    writeReport(options.out, options.page);
    console.error(`Saved in ${options.out}`);
  }
  if (skipped) console.error(skipped);
  if (problems.length > 0) throw new Error(problems.join("\n"));
}

async function setCheckpoints(sql, toDefaults) {
  for (const [name, value] of Object.entries(RARE_CHECKPOINTS)) {
    await sql.unsafe(`ALTER SYSTEM SET ${name} = ${toDefaults ? "DEFAULT" : `'${value}'`}`);
  }
  await sql`SELECT pg_reload_conf()`;
}

function list(cases) {
  return Object.keys(SECTIONS).flatMap((section) => [
    section,
    ...cases.filter((each) => each.section === section).flatMap((each) => [
      `  ${each.name}`,
      ...each.rows.map((row) => `    ${row.name.padEnd(25)}${row.title}`),
    ]),
  ]).join("\n");
}
