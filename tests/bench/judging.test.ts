import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, it } from "node:test";
import { compareTwins, withTwins } from "./baseline.mjs";
import { defineCases, selectCases } from "./cases.mjs";
import { Ledger } from "./ledger.mjs";
import { payload } from "./payload.mjs";
import { mergeRows, ratiosOf, readRows, toRows } from "./report/results.mjs";
import { writeReport } from "./report/write.mjs";

function ledgerAfter(handled, count, keys?) {
  const ledger = new Ledger(count, keys);
  for (const n of handled) ledger.record({ n });
  return ledger;
}

function rowOf(name, valuesBySide) {
  const [selected] = selectCases(
    defineCases(1),
    [name],
    Object.keys(valuesBySide),
  );
  const { metric } = selected.rows[0];
  const samples = Object.fromEntries(
    Object.entries(valuesBySide).map((
      [id, values],
    ) => [id, values.map((value) => ({ [metric]: value }))]),
  );
  return toRows(selected, samples, { scale: 1, environment: { hardware: "A <test> machine", versions: {} } })[0];
}

const verdicts = (row) => ratiosOf(row).map(({ rival, ratio, met }) => [rival.id, ratio, met]);

describe("the benchmark", () => {
  it("sends payloads of the stated size", () => {
    for (const n of [0, 9, 3999, 1_000_000]) {
      assert.equal(JSON.stringify(payload(n)).length, 200);
    }
    assert.equal(JSON.stringify(payload(1, 2 ** 20)).length, 2 ** 20);
  });

  it("refuses a drain that loses, repeats, invents or reorders a message", () => {
    ledgerAfter([1, 0, 3, 2], 4, 2).check();
    assert.throws(
      () => ledgerAfter([0, 2], 3).check(),
      /1 of 3 messages were never handled/,
    );
    assert.throws(() => ledgerAfter([0, 1, 1], 2).check(), /handled twice/);
    assert.throws(
      () => ledgerAfter([0, 1, -1], 2).check(),
      /should not have been delivered/,
    );
    assert.throws(
      () => ledgerAfter([2, 1, 0, 3], 4, 2).check(),
      /after a later one of its key/,
    );
  });

  it("judges medians against the better peer, whichever way is better", () => {
    const values = { pgtopic: [1, 40, 900], "pg-boss": [10], "graphile-worker": [20], bullmq: [15], sql: [50] };
    assert.deepEqual(verdicts(rowOf("drain", values)), [[
      "graphile-worker",
      2,
      false,
    ], ["sql", 0.8, true]]);
    assert.deepEqual(verdicts(rowOf("wal", values)), [["pg-boss", 4, false]]);
  });

  it("quotes the faster way to call a peer", () => {
    for (const [addJob, asSql] of [[10, 20], [20, 10]]) {
      const row = rowOf("produce-single", { pgtopic: [40], "graphile-worker": [addJob], add_job: [asSql] });
      assert.deepEqual(row.sides.map(({ values }) => values), [[40], [20]]);
      assert.deepEqual(verdicts(row), [["graphile-worker", 2, undefined]]);
    }
  });

  it("gives no verdict when a peer did not run", () => {
    assert.deepEqual(
      verdicts(rowOf("drain", { pgtopic: [100], "pg-boss": [10] })),
      [["pg-boss", 10, undefined]],
    );
  });

  it("sets each side of pgtopic against its twin on the baseline", () => {
    const [measured] = selectCases(defineCases(1), ["wal"], ["pgtopic", "sql"])
      .map(withTwins);
    const values = { pgtopic: 100, "pgtopic (baseline)": 400, sql: 50 };
    assert.deepEqual(measured.sides.map(({ id }) => id), Object.keys(values));
    const samples = Object.fromEntries(
      Object.entries(values).map(([id, wal]) => [id, [{ wal }]]),
    );
    assert.deepEqual(compareTwins(measured, samples), [[
      "wal",
      "pgtopic",
      "bytes",
      "100",
      "400",
      "0.25×",
      "lower",
    ]]);
  });

  it("replaces the rows of a new run whole, keeps the others, and writes them into a page", () => {
    const directory = mkdtempSync(join(tmpdir(), "pgtopic-bench-"));
    const [results, page] = [
      join(directory, "results.json"),
      join(directory, "page.md"),
    ];
    try {
      const old = { pgtopic: [111], sql: [222] };
      mergeRows(results, [rowOf("drain", old), rowOf("wal", old)], [
        "drain",
        "wal",
      ]);
      mergeRows(results, [rowOf("drain", { pgtopic: [333] })], [
        "drain",
        "wal",
      ]);
      assert.deepEqual(
        readRows(results).map((row) => row.sides.flatMap((side) => side.values)),
        [[333], [111, 222]],
      );

      writeFileSync(
        page,
        "Before\n<!-- bench:headline -->stale<!-- /bench -->\nAfter\n",
      );
      writeReport(directory, page);
      assert.match(
        readFileSync(page, "utf8"),
        /^Before\n<!-- bench:headline -->\n\n\| work[^]* 333 [^]*\nAfter\n$/,
      );
      assert.match(
        readFileSync(join(directory, "chart.svg"), "utf8"),
        /A &#60;test&#62; machine/,
      );
    } finally {
      rmSync(directory, { recursive: true });
    }
  });
});
