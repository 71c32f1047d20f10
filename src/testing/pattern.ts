/** Compares a message with what a test expects of it, and says where they differ. */
import type { Priority } from "../model/message.ts";
import { payloadPath } from "../util/json.ts";
import { kindOf } from "../util/kinds.ts";
import { show } from "./show.ts";

/** A value, a test of one, or a matcher such as Vitest's `expect.any(String)`. */
export type Matcher<Value> = Value | ((value: Value) => boolean) | { asymmetricMatch(value: unknown): boolean };

export interface MessagePattern {
  id?: Matcher<number>;
  name?: Matcher<string | null> | RegExp;
  version?: Matcher<number>;
  /**
   * Objects match if the properties named here do, at any depth, and arrays if each element does. Any part may be a
   * `RegExp`, a function that returns whether the value is right, or a test framework's matcher.
   */
  payload?: unknown;
  key?: Matcher<string | null> | RegExp;
  routingKey?: Matcher<string | null> | RegExp;
  tenant?: Matcher<string | null> | RegExp;
  headers?: Matcher<Record<string, Matcher<string> | RegExp | undefined>>;
  rank?: Matcher<number>;
  createdAt?: Matcher<Date>;
  priority?: Matcher<Priority>;
  /** `null` matches a message that never expires. */
  expiresAt?: Matcher<Date | null>;
  /** A cancelled or replaced message is still in the log, and matches unless this is `false`. */
  cancelled?: Matcher<boolean>;
}

export interface DeadLetterPattern extends Omit<MessagePattern, "cancelled"> {
  /** Text matches if the recorded error contains it. */
  error?: Matcher<string> | RegExp;
  /** As `error`. */
  stack?: Matcher<string | null> | RegExp;
  attempt?: Matcher<number>;
  failedAt?: Matcher<Date>;
}

export interface Comparison {
  /** One line for each part that does not match. */
  differences: string[];
  /** How many parts do. */
  matches: number;
}

export function compare(pattern: object, message: object): Comparison {
  const comparison: Comparison = { differences: [], matches: 0 };

  function visit(expected: unknown, actual: unknown, path: PropertyKey[]): void {
    if (Array.isArray(expected) && Array.isArray(actual) && expected.length === actual.length) {
      return expected.forEach((item, index) => visit(item, actual[index], [...path, index]));
    }
    if (isRecord(expected) && isRecord(actual)) {
      for (const [key, item] of Object.entries(expected)) {
        visit(item, Object.hasOwn(actual, key) ? actual[key] : undefined, [...path, key]);
      }
    } else if (isMatch(expected, actual, path)) {
      comparison.matches++;
    } else {
      const place = payloadPath(path).slice("payload.".length);
      comparison.differences.push(
        `${place} is ${actual === undefined ? "missing" : show(actual)}, not ${show(expected)}`,
      );
    }
  }

  visit(pattern, message, []);
  return comparison;
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return kindOf(value) === "Object" && typeof (value as { asymmetricMatch?: unknown }).asymmetricMatch !== "function";
}

function isMatch(expected: unknown, actual: unknown, path: PropertyKey[]): boolean {
  if (typeof expected === "function") return Boolean(expected(actual));
  const { asymmetricMatch } = Object(expected);
  if (typeof asymmetricMatch === "function") return Boolean(asymmetricMatch.call(expected, actual));
  if (kindOf(expected) === "RegExp") return typeof actual === "string" && actual.search(expected as RegExp) >= 0;
  // In a payload, a date has become its ISO text.
  if (kindOf(expected) === "Date") return JSON.stringify(expected) === JSON.stringify(actual);
  if ((path[0] === "error" || path[0] === "stack") && typeof expected === "string") {
    return typeof actual === "string" && actual.includes(expected);
  }
  return expected === actual;
}
