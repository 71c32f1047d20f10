/** The outcome of a conditional append. */
import { quote } from "../util/text.ts";
import type { Conflict, ProduceResult } from "./entry.ts";
import { PgTopicError } from "./errors.ts";

export function keyConflict(topic: string, key: string, expect: number | null, lastId: number | null): PgTopicError {
  return new PgTopicError(
    "KEY_CONFLICT",
    `The lastId of key ${quote(key)} in topic ${quote(topic)} is ${lastId}, and the append expected ${expect}`,
    { hint: "Nothing was stored. Load the key again, and decide anew.", details: { lastId } },
  );
}

/** The id of an append's newest message. Throws if the append lost. */
export function lastIdAfter(
  topic: string,
  key: string,
  expect: number | null | undefined,
  results: ProduceResult[],
): number {
  const lost = results.find((result) => (result as Conflict).conflict);
  if (lost) throw keyConflict(topic, key, expect!, lost.id || null);
  return results.reduce((last, { id }) => Math.max(last, id), 0);
}
