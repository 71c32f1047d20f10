import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { describe, it } from "node:test";
import type { Database } from "pgtopic";
import { postgresAdapter } from "pgtopic/postgres";
import { scenarioNumber } from "../../playground/numbers.ts";
import { scenarios } from "../../playground/scenarios.ts";
import { SUBJECTS } from "../../playground/subjects.ts";
import { listScenarios, type RunOptions, runScenarios } from "../../playground/terminal.ts";
import { openPostgres, skipWithoutServer } from "../support/databases.ts";
import { rejectsWith } from "../support/fixture.ts";
import { onServer } from "./playing.ts";

let pool: Database | undefined;
const server = () => pool ??= postgresAdapter(openPostgres());

/** Runs the terminal runner, and finds the schemas that it used in what it sent. */
async function runOnServer(options: Partial<RunOptions>) {
  const lines: string[] = [];
  const schemas = new Set<string>();
  const database: Database = {
    ...server(),
    query(text, params) {
      for (const name of text.match(/pgtopic_play_[0-9a-f]{8}/g) ?? []) schemas.add(name);
      return server().query(text, params);
    },
  };
  const openServer = () => Promise.resolve({ database, close: () => Promise.resolve() });
  const print = (line: string) => (lines.push(line), options.print?.(line));
  const passed = await runScenarios({ openServer, numbers: [], ...options, print });
  const { rows: left } = await server().query(
    "SELECT nspname FROM pg_namespace WHERE nspname = ANY (string_to_array($1, ','))",
    [[...schemas].join()],
  );
  return { passed, output: lines.join("\n"), used: schemas.size, left };
}

it("every scenario file is listed", () => {
  const files = readdirSync(new URL("../../playground/scenarios", import.meta.url));
  assert.deepEqual([...scenarios.keys()], files.map((file) => file.slice(0, 2)).sort());
});

it("every scenario is under one subject, and the list opens with the newcomer's path", () => {
  assert.deepEqual(SUBJECTS.flatMap(({ numbers }) => numbers).sort(), [...scenarios.keys()]);
  assert.match(listScenarios(), /^Start here\n {2}01 {2}Produce and consume\n[^]*\n\nJobs\n {2}17 /);
});

it("an unknown scenario is refused before a database is opened", async () => {
  const run = runScenarios({ openServer: () => assert.fail("opened"), numbers: ["04", "99"], print() {} });
  await rejectsWith(run, "INVALID_ARGUMENT", /no scenario "99"[^]*04 {2}Version skipping/);
});

it("a scenario is named by its number or its file", () => {
  for (const given of ["4", "04", "004", "04-version-skipping", "playground/scenarios/04-version-skipping.ts"]) {
    assert.equal(scenarioNumber(given), "04");
  }
  for (const given of ["", "4x", "-4", "four"]) assert.equal(scenarioNumber(given), undefined);
});

describe("scenarios, on a server", { skip: skipWithoutServer }, () => {
  for (const [number, scenario] of scenarios) {
    it(`${number} ${scenario.title}`, async () => {
      const { status, checks, failures } = await onServer(scenario.default);
      assert.deepEqual({ status, failures }, { status: "passed", failures: [] });
      assert.ok(checks > 0);
    });
  }

  it("the runner plays the chosen ones, and drops their schemas", async () => {
    const { passed, output, used, left } = await runOnServer({ numbers: ["4", "07"] });
    assert.deepEqual({ passed, used, left }, { passed: true, used: 2, left: [] });
    assert.match(output, /^04 {2}Version skipping[^]*^07 {2}A late commit[^]*^2 of 2 passed/m);
  });

  it("an interrupted run fails, and still drops its schema", async () => {
    const interrupt = new AbortController();
    const print = (line: string) => line.includes("✓") && interrupt.abort();
    const { passed, output, used, left } = await runOnServer({ signal: interrupt.signal, print });
    assert.deepEqual({ passed, used, left }, { passed: false, used: 1, left: [] });
    assert.match(output, /Interrupted/);
  });
});
