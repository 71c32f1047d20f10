/**
 * The few kinds of schema that the remote client needs, as valibot schemas of our own. Valibot's come with translated
 * default messages that nothing here shows, and would take a twentieth of that client's bundle. Import this in place of
 * valibot in whatever it includes. The two kinds nest freely.
 */
import type * as v from "valibot";

export type { GenericSchema } from "valibot";

type Issue = { type: string; input: unknown; message: string; expected?: string; path?: { key: unknown }[] };
type Dataset = { value: unknown; typed?: boolean; issues?: Issue[] };
type Message = string | ((issue: v.BaseIssue<unknown>) => string);
type Runnable = { type: string; default?: unknown; "~run"(dataset: Dataset, config: object): Dataset };

/** Checks a value. `config` is valibot's, for those of its schemas that are nested in this one. */
export function run(schema: v.GenericSchema, value: unknown, config: object = {}): Dataset {
  return (schema as unknown as Runnable)["~run"]({ value }, config);
}

/** `type` and `fields` are what valibot's schema of that kind has, so that it converts to JSON Schema. */
function define(type: string, parse: (value: never, config: object) => Dataset, fields?: object): never {
  return {
    kind: "schema",
    type,
    ...fields,
    "~run": ({ value }: Dataset, config: object) => parse(value as never, config),
  } as never;
}

function refuse(type: string, input: unknown, message: Message, expected?: string): Dataset {
  const issue = { type, input, expected } as Issue;
  issue.message = typeof message === "string" ? message : message(issue as never);
  return { value: input, issues: [issue] };
}

/** Accepts what passes `test`, and gives what `convert` makes of it. */
export function custom<Input, Output = Input>(
  test: (value: unknown) => boolean,
  message: Message,
  convert?: (value: Input) => Output,
): v.GenericSchema<Input, Output> {
  return define(
    "custom",
    (value) =>
      test(value) ? { value: convert ? convert(value) : value, typed: true } : refuse("custom", value, message),
  );
}

export const unknown: typeof v.unknown = () => define("unknown", (value) => ({ value, typed: true }));

export function boolean(message: string): v.GenericSchema<boolean> {
  return { ...custom<boolean>((value) => typeof value === "boolean", message), type: "boolean" };
}

export const optional: typeof v.optional = (wrapped: v.GenericSchema, fallback?: unknown) =>
  define(
    "optional",
    (value: unknown = fallback, config) => value === undefined ? { value, typed: true } : run(wrapped, value, config),
    { wrapped, default: fallback },
  );

/** As `optional`, and `null` also gives `undefined`. */
export function orNone<Input, Output>(
  wrapped: v.GenericSchema<Input, Output>,
): v.GenericSchema<Input | null | undefined, Output | undefined> {
  const schema = optional(wrapped);
  return define("optional", (value, config) => run(schema, value ?? undefined, config), { wrapped });
}

export const nullable: typeof v.nullable = (wrapped: v.GenericSchema) =>
  define("nullable", (value, config) => value === null ? { value, typed: true } : run(wrapped, value, config), {
    wrapped,
  });

export function strictObject<const Entries extends v.ObjectEntries>(
  entries: Entries,
  message: Message,
): v.StrictObjectSchema<Entries, v.ErrorMessage<v.StrictObjectIssue>> {
  const type = "strict_object";
  return define(type, (input: Record<string, unknown>, config) => {
    if (!input || typeof input !== "object") return refuse(type, input, message);
    const value: typeof input = {};
    const result: Dataset = { value, typed: true };
    const add = (key: string, field: Dataset): void => {
      value[key] = field.value;
      result.typed &&= field.typed;
      for (const issue of field.issues ?? []) {
        (result.issues ??= []).push({ ...issue, path: [{ key }, ...issue.path ?? []] });
      }
    };
    for (const key in entries) {
      const entry = entries[key] as v.GenericSchema & Runnable;
      if (key in input || entry.default !== undefined) add(key, run(entry, input[key], config));
      else if (entry.type !== "optional" && entry.type !== "nullish") add(key, refuse(type, undefined, message));
    }
    for (const key in input) {
      if (Object.hasOwn(entries, key)) continue;
      add(key, refuse(type, key, message, "never"));
      break;
    }
    return result;
  }, { entries });
}
