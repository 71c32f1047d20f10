/**
 * Values as they are on the wire. Unlike the library's own schemas these have a JSON Schema form, so they check a
 * value's shape and leave its finer bounds to the library.
 */
import * as v from "valibot";
import type { GroupLimits } from "../model/group-limits.ts";
import type { Position } from "../model/position.ts";
import type { MessageFilter } from "../topics/read.ts";
import { oneOf, options, type Schema } from "../util/checks.ts";
import { type Duration, DURATION_FORMS } from "../util/duration.ts";

export type WirePosition = "earliest" | "latest" | { id: number } | { time: string };

// Python and psql put a space before the time, and an offset's plus sign arrives as one if a query left it unencoded.
const ISO_TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(?:Z|([+ -])(\d\d)(?::?(\d\d))?)$/;
const TIME_FORM = 'a time with its zone, such as "2030-01-31T09:00:00Z"';

export function text(): Schema<string> {
  return v.string("must be text");
}

export function wholeNumber(min: number = Number.MIN_SAFE_INTEGER): Schema<number> {
  const message = `must be a whole number${min === Number.MIN_SAFE_INTEGER ? "" : ` of ${min} or more`}`;
  return v.pipe(v.number(message), v.integer(message), v.minValue(min, message));
}

export function duration(): Schema<Duration> {
  return v.pipe(v.union([v.number(), v.string()], `must be ${DURATION_FORMS}`), v.description(DURATION_FORMS));
}

export function time(): Schema<string, Date> {
  return v.pipe(
    v.string(`must be ${TIME_FORM}`),
    v.regex(ISO_TIME, `must be ${TIME_FORM}`),
    v.transform(parseTime),
    v.date("is no real time"),
  );
}

function parseTime(given: string): Date {
  const [, day, clock, sign, hours = "00", minutes = "00"] = ISO_TIME.exec(given)!;
  // `Date` would turn 30 February into a day in March.
  if (!new Date(day!).toJSON()?.startsWith(day!)) return new Date(NaN);
  return new Date(`${day}T${clock}${sign === "-" ? "-" : "+"}${hours}:${minutes}`);
}

export function position(): Schema<WirePosition, Position> {
  return v.union(
    [oneOf(["earliest", "latest"]), options({ id: wholeNumber(0) }), options({ time: time() })],
    `must be "earliest", "latest", { id } or { time }, with ${TIME_FORM}`,
  );
}

/** The fields that say which type a message has. */
export function typeFields(): { name: Nullish<string>; version: Schema<number> } {
  return { name: nullish(text()), version: wholeNumber(1) };
}

// Aliases, because TypeScript cannot inline an interface into the declarations of an app that mounts the router.
type WireFlowLimits = {
  rate?: { max: number; per: Duration } | null | undefined;
  inFlight?: number | null | undefined;
};

export type WireLimits = WireFlowLimits & { tenant?: WireFlowLimits | null | undefined };

export function limits(): Schema<WireLimits, GroupLimits> {
  const flow = { rate: nullish(options({ max: wholeNumber(1), per: duration() })), inFlight: nullish(wholeNumber(1)) };
  return options({ ...flow, tenant: nullish(options(flow)) });
}

/** valibot's own record accepts arrays, and drops a header called "constructor". */
export function headers(): Schema<Record<string, string>> {
  const schema = v.custom<Record<string, string>>(
    (given) => isObject(given) && Object.values(given).every((value) => typeof value === "string"),
    "must be an object whose values are text",
  );
  return Object.assign(schema, { jsonSchema: { type: "object", additionalProperties: { type: "string" } } });
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

type Nullish<Input, Output = Input> = v.OptionalSchema<Schema<Input | null, Output | undefined>, undefined>;

/** Many languages write `null` for a field that was not set. */
export function nullish<Input, Output>(schema: Schema<Input, Output>): Nullish<Input, Output> {
  return v.optional(v.pipe(v.nullable(schema), v.transform((value) => value ?? undefined)));
}

/** Marks a field whose meaning may change with any release. */
export function forRemote<Value>(): v.DescriptionAction<Value, string> {
  return v.description("For pgtopic/remote. Other callers leave it out.");
}

export function queryNumber(): Schema<string, number> {
  return v.pipe(v.string(), v.regex(/^\d{1,16}$/, "must be a whole number"), v.transform(Number));
}

/** No name is empty, so `name=` can stand for the messages that have none. */
export function queryKey(): Schema<string | undefined> {
  return v.optional(v.pipe(text(), v.description("In place of the key in the path, for one that a path cannot hold.")));
}

export function queryName(): Schema<string, string | null> {
  return v.pipe(text(), v.description("Empty for messages that have no name."), v.transform((name) => name || null));
}

type QueryFields<Fields> = { [Name in keyof Fields]-?: v.OptionalSchema<Schema<string, Fields[Name]>, undefined> };

export function queryFilter(): QueryFields<MessageFilter> {
  return {
    key: v.optional(text()),
    name: v.optional(queryName()),
    version: v.optional(queryNumber()),
    tenant: v.optional(text()),
  };
}

export function queryIds(): Schema<string, number[]> {
  return v.pipe(
    v.string(),
    v.regex(/^\d{1,16}(,\d{1,16})*$/, "must be message ids, separated by commas"),
    v.transform((ids) => ids.split(",").map(Number)),
  );
}

export function queryFlag(): Schema<"true" | "false", boolean> {
  return v.pipe(oneOf(["true", "false"]), v.transform((given) => given === "true"));
}

export function queryPosition(): Schema<string, Position> {
  return v.union(
    [
      oneOf(["earliest", "latest"]),
      v.pipe(queryNumber(), v.transform((id) => ({ id }))),
      v.pipe(time(), v.transform((at) => ({ time: at }))),
    ],
    `must be "earliest", "latest", a message id, or ${TIME_FORM}`,
  );
}
