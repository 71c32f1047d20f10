/** A place in a topic's log. */
import * as v from "valibot";
import { integer, oneOf, options, type Schema, time } from "../util/checks.ts";

/** `{ id }` and `{ time }` include the message that they name. `"latest"` is just after the last one visible now. */
export type Position = "earliest" | "latest" | { id: number } | { time: Date };

export function position(): Schema<Position> {
  return v.union(
    [oneOf(["earliest", "latest"]), options({ id: integer(0) }), options({ time: time() })],
    'must be "earliest", "latest", { id } or { time }',
  );
}
