import { holdsLongNumber } from "./json-digits.ts";
import { isDate, kindOf } from "./kinds.ts";

/** Postgres parses JSON recursively, and one value must not fail the statement that it shares with others. */
export const MAX_JSON_DEPTH = 256;

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

/** A part of a value that JSON would silently drop or change. */
export class NotJson extends Error {
  readonly path: PropertyKey[] = [];
}

/**
 * Throws `NotJson` where `JSON.stringify` would lose something, other than an undefined property. Returns whether
 * the value survives a JSON round trip unchanged, in which case a schema can validate it directly.
 */
export function inspectJson(value: unknown, ancestors: object[] = []): boolean {
  switch (typeof value) {
    case "string":
    case "boolean":
      return true;
    case "number":
      if (!Number.isFinite(value)) throw new NotJson(`${value} has no JSON form`);
      return !Object.is(value, -0);
    case "object":
      return value === null || inspectObject(value, ancestors);
    default:
      throw new NotJson(`${value === undefined ? "undefined" : `a ${typeof value}`} has no JSON form`);
  }
}

function inspectObject(value: object, ancestors: object[]): boolean {
  if (ancestors.includes(value)) throw new NotJson("it contains itself");
  if (ancestors.length >= MAX_JSON_DEPTH) throw new NotJson(`it is nested more than ${MAX_JSON_DEPTH} deep`);
  ancestors.push(value);
  let unchanged = false;
  const { toJSON } = value as { toJSON?: unknown };
  // Node's Buffer has one, which lists its bytes.
  if (typeof toJSON === "function" && !ArrayBuffer.isView(value)) {
    if (isDate(value) && Number.isNaN(value.getTime())) throw new NotJson("an invalid Date has no JSON form");
    inspectJson(toJSON.call(value), ancestors);
  } else {
    unchanged = inspectChildren(value, ancestors) && !holdsLongNumber(value);
  }
  ancestors.pop();
  return unchanged;
}

function inspectChildren(value: object, ancestors: object[]): boolean {
  const isArray = Array.isArray(value);
  let unchanged = isArray || Object.getPrototypeOf(value) === Object.prototype;
  if (!unchanged) {
    const kind = kindOf(value);
    if (kind !== "Object") throw new NotJson(`${kind} objects have no JSON form`);
  }
  let index = 0;
  try {
    for (const child of isArray ? value : Object.values(value)) {
      if ((child === undefined && !isArray) || !inspectJson(child, ancestors)) unchanged = false;
      index++;
    }
  } catch (error) {
    if (error instanceof NotJson) error.path.unshift(isArray ? index : Object.keys(value)[index]!);
    throw error;
  }
  return unchanged;
}

/** A place in a payload, written as code would: `payload.items[2].id`. */
export function payloadPath(path: readonly PropertyKey[]): string {
  const steps = path.slice(0, 20).map((key) => {
    if (typeof key === "number") return `[${key}]`;
    const name = String(key).slice(0, 100);
    return /^[A-Za-z_$][\w$]*$/.test(name) ? `.${name}` : `[${JSON.stringify(name)}]`;
  });
  return `payload${steps.join("")}${path.length > 20 ? "…" : ""}`;
}
