/** Valibot schemas for common kinds of argument. */
import * as v from "valibot";
import { type Duration, DURATION_FORMS, durationAdvice, formatDuration, parseDuration } from "./duration.ts";
import { isDate } from "./kinds.ts";
import { quote } from "./text.ts";

export type Schema<Input, Output = Input> = v.GenericSchema<Input, Output>;

/** An options object. An unknown key is an error. */
export function options<const Entries extends v.ObjectEntries>(
  entries: Entries,
): v.StrictObjectSchema<Entries, v.ErrorMessage<v.StrictObjectIssue>> {
  return v.strictObject(entries, (issue) => isUnknownField(issue) ? fieldsHint(entries) : "must be an object");
}

export function isUnknownField(issue: { type: string; expected?: string | null }): boolean {
  return issue.type === "strict_object" && issue.expected === "never";
}

export function fieldsHint(entries: object): string {
  const names = Object.keys(entries);
  return names.length === 0 ? "It takes none." : `It takes: ${names.join(", ")}.`;
}

export function integer(min: number, max: number = Number.MAX_SAFE_INTEGER): Schema<number> {
  return v.custom<number>(
    (value) => Number.isSafeInteger(value) && (value as number) >= min && (value as number) <= max,
    `must be a whole number from ${min} to ${max}`,
  );
}

/** Gives milliseconds. */
export function duration(minMs = 0): Schema<Duration, number> {
  const accepted = v.custom<Duration>(
    (value) => (parseDuration(value) ?? -1) >= minMs,
    ({ input }) =>
      parseDuration(input) === undefined
        ? `must be ${durationAdvice(input) ?? DURATION_FORMS}`
        : `must be at least ${formatDuration(minMs)}`,
  );
  return v.pipe(accepted, v.transform((value) => parseDuration(value)!));
}

/** Optional, and `null` also gives `undefined`. */
export function orNone<Input, Output>(
  schema: Schema<Input, Output>,
): Schema<Input | null | undefined, Output | undefined> {
  return v.nullish(schema, () => undefined);
}

export function anyText(): Schema<string> {
  return v.custom<string>((value) => typeof value === "string", "must be text");
}

export function flag(): Schema<boolean> {
  return v.boolean("must be true or false");
}

export function oneOf<const Values extends readonly string[]>(values: Values): Schema<Values[number]> {
  return v.picklist(values, `must be one of ${values.map(quote).join(", ")}`);
}

export function time(): Schema<Date> {
  return v.custom<Date>(
    (value) => isDate(value) && value.getUTCFullYear() >= 1 && value.getUTCFullYear() <= 9999,
    "must be a valid Date",
  );
}

export function callback<Callback>(): Schema<Callback> {
  return v.custom<Callback>((value) => typeof value === "function", "must be a function");
}

export function abortSignal(): Schema<AbortSignal> {
  return v.custom<AbortSignal>(
    (value) => typeof (value as AbortSignal | null)?.addEventListener === "function",
    "must be an AbortSignal",
  );
}

/** Stops at the first bad item. An issue for each of a million would take a gigabyte, and only one is reported. */
export function list<Input, Output>(
  item: Schema<Input, Output>,
  message = "must be an array",
): Schema<Input[], Output[]> {
  return v.config(v.array(item, message), { abortEarly: true });
}

/** Builds a schema on first use, so that importing the library does no work. */
export function lazily<Value>(build: () => Value): () => Value {
  let value: Value | undefined;
  return () => value ??= build();
}
