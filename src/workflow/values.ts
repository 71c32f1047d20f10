/** Checks the values that a run records: inputs, results and signals. */
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { describeError } from "../model/describe-error.ts";
import { hasCode, PgTopicError } from "../model/errors.ts";
import { validate } from "../model/message-type.ts";
import { inspectJson, NotJson, payloadPath } from "../util/json.ts";
import { parseExact, stringifyExact } from "../util/json-digits.ts";

/** A copy of the value, as a replay would read it. `undefined` stays as it is. */
export function throughJson(value: unknown, what: string): unknown {
  if (value === undefined) return undefined;
  try {
    inspectJson(value);
    return parseExact(stringifyExact(value));
  } catch (error) {
    const problem = error instanceof NotJson ? `${payloadPath(error.path)}: ${error.message}` : describeError(error);
    throw new PgTopicError("INVALID_PAYLOAD", `The ${what} is not JSON: ${problem}`, {
      hint: "Use plain objects, arrays, text, numbers, booleans and null, and base64 for bytes.",
    });
  }
}

/** What the schema makes of a copy of the value. */
export async function conform(schema: StandardSchemaV1 | undefined, value: unknown, what: string): Promise<unknown> {
  const result = await validate({ version: 1, schema }, throughJson(value, what));
  if (result.problem === undefined) return result.value;
  throw new PgTopicError("INVALID_PAYLOAD", `The ${what} does not fit its schema: ${result.problem}`, {
    hint: "The schema checks the value as JSON, where a Date or a long number is text.",
  });
}

/** Whether a value cannot be stored, however often that is tried. */
export function isRefusal(error: unknown): error is PgTopicError {
  return hasCode(error, "PAYLOAD_TOO_LARGE") || hasCode(error, "INVALID_PAYLOAD");
}
