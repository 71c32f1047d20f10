import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { it } from "node:test";
import { judge } from "./verdict.ts";

/** The kinds of violation in a ledger, judged without the database. */
function violationsIn(ledger: Record<string, string[]>, drained: boolean) {
  const directory = mkdtempSync(join(tmpdir(), "pgtopic-ledger-"));
  try {
    for (const [name, lines] of Object.entries(ledger)) writeFileSync(join(directory, name), `${lines.join("\n")}\n`);
    return [...judge({ directory, serverLog: "", drained }).violations.keys()];
  } finally {
    rmSync(directory, { recursive: true });
  }
}

it("an undelivered message counts as lost only once the log is drained", () => {
  const ledger = { "east-calls": ["try 0 1", "ack 0 1"] };
  assert.deepEqual(violationsIn(ledger, false), []);
  assert.deepEqual(violationsIn(ledger, true), ["lost"]);
});

it("a run that was cut short is still checked for duplicates and key order", () => {
  const ledger = {
    // Both messages have the same key.
    "east-calls": ["try 0 1", "ack 0 1"],
    "west-calls": ["try 0 1", "ack 0 2"],
    ordered: ["start west-consumer-1 2 west-calls 0"],
    batched: ["done east-consumer-2 3 east-calls 0"],
  };
  assert.deepEqual(violationsIn(ledger, false), ["stored twice", "out of key order"]);
});
