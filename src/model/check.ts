/** Checks arguments where they enter, and the schemas of ids, keys and names. */
import * as v from "valibot";
import { fieldsHint, isUnknownField, type Schema } from "../util/checks.ts";
import { exceedsBytes, isStorableText, quote } from "../util/text.ts";
import { invalidArgument } from "./errors.ts";
import { CLIENT_LIMITS as LIMITS } from "./limits.ts";

/** To valibot these are objects with no options in them, so a misplaced argument would be ignored. */
const NOT_OPTIONS = [Array, Date, Map, Promise, RegExp, Set];

/**
 * Parses `input`, or throws `INVALID_ARGUMENT`. `what` names it for the user, as in "consumer options", and `hint`
 * replaces the default hints.
 */
export function check<Output>(
  schema: v.GenericSchema<unknown, Output>,
  input: unknown,
  what: string,
  hint?: string,
): Output {
  const kind = schema.type === "strict_object" && input?.constructor !== Object &&
    NOT_OPTIONS.find((each) => input instanceof each);
  if (kind) {
    throw invalidArgument(
      `Invalid ${what}: it must be an object of named fields, not this ${kind.name}`,
      hint ?? fieldsHint((schema as v.GenericSchema & { entries: object }).entries),
    );
  }
  const { output, issues } = v.safeParse(schema, input);
  if (!issues) return output as Output;

  // A misspelt option is the likely reason for a missing one, so it is reported first.
  const unknown = issues.find(isUnknownField);
  const issue = unknown ?? issues[0]!;
  const path = issue.path?.map(({ key }) => key).join(".");
  if (unknown) {
    throw invalidArgument(
      `Invalid ${what}: unknown option ${quote(path!)}`,
      hint ?? unknown.message,
    );
  }
  const missing = path !== undefined && issue.input === undefined;
  const problem = missing ? "is required" : issue.message;
  throw invalidArgument(
    `Invalid ${what}: ${path ?? "it"} ${problem}`,
    hint ?? `Correct ${path ?? `the ${what}`} and call again.`,
  );
}

export function messageIds(): Schema<readonly number[]> {
  return v.custom<readonly number[]>(
    (ids) => Array.isArray(ids) && ids.findIndex((id) => !Number.isSafeInteger(id) || id < 1) < 0,
    "must be an array of message ids",
  );
}

/** A message's key or routing key. */
export function keyText(): Schema<string> {
  return v.custom<string>(
    (value) => typeof value === "string" && !exceedsBytes(value, LIMITS.keyBytes) && isStorableText(value),
    `must be well-formed text without NUL, of at most ${LIMITS.keyBytes} bytes`,
  );
}

/** The name of a topic, a group, a schedule or an application. */
export function nameText(): Schema<string> {
  return v.custom<string>(
    (value) =>
      typeof value === "string" && value.length > 0 && value.length <= LIMITS.nameChars * 2 &&
      [...value].length <= LIMITS.nameChars && !/[\p{Cc}\p{Cs}]/u.test(value),
    `must be text of 1 to ${LIMITS.nameChars} characters, with no control characters`,
  );
}

export function checkName(name: unknown, of: "topic" | "group" | "schedule"): string {
  return check(nameText(), name, `${of} name`);
}

/** A name that needs no escaping, in a quoted identifier or in a string constant. */
export function schemaName(): v.GenericSchema<string> {
  return v.custom<string>(
    (name) => typeof name === "string" && /^(?!pg_)[A-Za-z_][\w-]{0,62}$/.test(name),
    "must be 1 to 63 letters, digits, underscores or hyphens, and start with neither a digit, a hyphen nor pg_",
  );
}
