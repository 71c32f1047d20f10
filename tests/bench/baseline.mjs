// `--baseline`: each side of pgtopic has a twin, which runs on the build of another checkout.

import { formatNumber, toRows } from "./report/results.mjs";
import { figure, table } from "./report/tables.mjs";
import { median } from "./statistics.mjs";

const twinId = (id) => `${id} (baseline)`;

export function withTwins(measured) {
  const sides = measured.sides.flatMap((side) =>
    side.contender === "pgtopic" ? [side, { ...side, id: twinId(side.id), baseline: true }] : side
  );
  return { ...measured, sides };
}

/** A line for each row and each of its sides that has a twin. */
export function compareTwins(measured, samples) {
  const twinSamples = Object.fromEntries(
    measured.sides.filter(({ id }) => twinId(id) in samples).map(({ id }) => [id, samples[twinId(id)]]),
  );
  const twinRows = toRows(measured, twinSamples);
  return toRows(measured, samples).flatMap((row) =>
    row.sides.flatMap((side) => {
      const twin = twinRows.find(({ name }) => name === row.name)?.sides.find(({ id }) => id === side.id);
      if (!twin) return [];
      const ratio = median(side.values) / median(twin.values);
      const cells = [figure(side), figure(twin), Number.isFinite(ratio) ? `${formatNumber(ratio)}×` : ""];
      return [[row.name, side.id, row.unit, ...cells, row.lower ? "lower" : "higher"]];
    })
  );
}

export function comparisonTable(directory, lines) {
  const head = ["row", "side", "unit", "this checkout", "baseline", "ratio", "better"];
  return `## Against ${directory}\n\n${table([head, ...lines])}`;
}
