import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { backends, skipWithoutServer } from "../support/databases.ts";
import { simulate } from "./simulate.ts";

const SHORT = { steps: 120, shrinkMs: 100_000 };

describe("random sequences of calls agree with the model", () => {
  it("on PGlite, where they reach nine in ten of the states that it counts", async () => {
    const { failure, reached } = await simulate({ ...SHORT, seed: 1, runs: 20 });
    if (failure) assert.fail(failure);
    const missed = [...reached].filter(([, count]) => count === 0).map(([state]) => state);
    assert.ok(missed.length <= reached.size / 10, `Never reached: ${missed.join("; ")}`);
  });

  // Its planner is another version's.
  it("on Postgres", { skip: skipWithoutServer }, async () => {
    const database = await backends.find(({ server }) => server)!.open();
    const { failure } = await simulate({ ...SHORT, seed: 5, runs: 3, database });
    if (failure) assert.fail(failure);
  });
});
