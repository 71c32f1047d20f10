import { it } from "node:test";
import fc from "fast-check";
import { createHarness } from "pgtopic/testing";
import { backends } from "../support/databases.ts";
import { runs } from "../support/fuzz.ts";
import { LaneRun, laneScenarios } from "./lanes.ts";

const SHRINK_MS = 20_000;

it("random calls with priorities and expiries agree with their model", async () => {
  const database = await backends.find(({ server }) => server)?.open();
  let playUntil = Infinity;
  const property = fc.asyncProperty(laneScenarios(80), async (scenario) => {
    if (performance.now() > playUntil) return;
    await using harness = await createHarness({ now: "2030-01-01T00:00:00Z", database });
    await new LaneRun(harness).play(scenario).catch((error) => {
      playUntil = Math.min(playUntil, performance.now() + SHRINK_MS);
      throw error;
    });
  });
  await fc.assert(property, { ...runs(12), unbiased: true, includeErrorInReport: true });
});
