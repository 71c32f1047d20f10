import assert from "node:assert/strict";
import { it } from "node:test";
import { type Message, PermanentError } from "pgtopic";
import { OutcomeRecord } from "../../src/consume/lease/outcomes.ts";
import { checkConsumer } from "../../src/consume/options.ts";
import { V1 } from "../support/fixture.ts";

/** One key's messages, in an order that a delay could give them. */
function open(onDead = "continue") {
  const takeMessages = () => [5, 9, 2].map((id) => ({ id, key: "k", attempt: 1 }) as Message);
  return new OutcomeRecord(checkConsumer(V1, { group: "g", onDead }), { count: 3, takeMessages }, undefined, {});
}

it("a failure blocks what follows it in the lease, whatever the ids", () => {
  const record = open();
  const [first, second, third] = record.jobs;
  record.succeed(first);
  record.fail(second, new Error("no"));
  record.succeed(third);
  assert.deepEqual([record.jobs.map((job) => record.isBlocked(job)), record.toSettle().done], [[false, false, true], [
    5,
  ]]);
});

it("a message that dies blocks its key only where dead letters hold theirs", () => {
  for (const [onDead, blocks] of [["continue", false], ["hold", true]] as const) {
    const record = open(onDead);
    record.fail(record.jobs[0], new PermanentError("never"));
    assert.equal(record.isBlocked(record.jobs[2]), blocks);
  }
});
